"""How a run's checkpoints and time grow with its batches: python tests/measure_growth.py DATA.jsonl

The scripted annotator marks the labelled phrases whose labels the rules name, and the scripted creator writes
300-character rules, every second one useless. This measures mechanics, and says nothing of quality.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

from samples import read_lines
from scripted import Say, ScriptedServer

import macgraph
from macgraph.store.run_folder import RunFolder

FILLER = " Take the whole phrase as it is written, and leave out the words that only lead up to it." * 3


def script_for(records):
    phrases = {}
    for record in records:
        for span in record["spans"]:
            phrases.setdefault(span["label"], set()).add(record["text"][span["start"] : span["end"]])
    labels = sorted(phrases)

    def script(call):
        if call.role == "annotator":
            named, text = re.findall(r"<(.+?)>", " ".join(call.rules)), call.text
            return Say({"phrases": sorted({p for label in named for p in phrases.get(label, ()) if p in text})[:60]})
        seed = call.body["seed"]
        if call.role == "decision":
            action = "add" if "add" in call.prompt.splitlines()[-1].split("action:")[-1] else "edit"
            return Say({"reasoning": FILLER[:200], "action": action, "rule_number": 1 + seed % 20})
        return Say({"rule": f"Mark <{labels[seed % len(labels)] if seed // 1000 % 2 else seed}>.{FILLER}"})

    return script


def main(records):
    server = ScriptedServer()
    server.script = script_for(records)
    for size, epochs in ((48, 1), (160, 3)):
        with tempfile.TemporaryDirectory() as folder:
            started, run = time.perf_counter(), RunFolder(folder)
            options = {"base_url": server.url, "preset": "paper", "epochs": epochs}
            summary = macgraph.learn(records[:size], val=records[-16:], out=folder, **options).summary
            seconds, megabytes = time.perf_counter() - started, run.checkpoints_file.stat().st_size / 1e6
            print(f"{summary['batches']} batches, {summary['verdicts']}, {len(summary['rules'])} rules, ", end="")
            print(f"{summary['usage']['calls']} calls: {megabytes:.2f} MB of checkpoints, {seconds:.1f} s")


if __name__ == "__main__":
    main(read_lines(Path(sys.argv[1])))
