"""The Rules page's requests."""

import shutil
import tempfile
from pathlib import Path

from fastapi import FastAPI, Response

from macgraph.learning.questions.given import ask_as_written
from macgraph.rules.concept.finding import check_taught
from macgraph.rules.kinds import list_concepts
from macgraph.rules.lint import quotes_private_value
from macgraph.rules.private_values import PrivateValues
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.rules import Rule, definition_of, format_rule, kind_of, marking_rules, needs_model
from macgraph.state.settings import Settings
from macgraph.web.workbench.bench import Workbench
from macgraph.web.workbench.decisions import identify_rule
from macgraph.web.workbench.downloads import send_file
from macgraph.web.workbench.evidence import try_rules, weigh_rules
from macgraph.web.workbench.forms import RuleChange
from macgraph.web.workbench.project import ConflictError


def add_routes(app: FastAPI, bench: Workbench) -> None:
    project = bench.project

    def plan(change: RuleChange) -> tuple[Rule | None, Rule | None, list[Rule]]:
        """The old rule, the new one, and the whole list after the change."""
        rules = bench.rules
        old = next((rule for rule in rules.rules if rule["id"] == change.replaces), None)
        if change.replaces and (change.version != bench.version or not old):
            raise ConflictError("The rules have changed meanwhile. Look at them again, and then decide.")
        if new := change.build_rule(f"own-{change.revision + 1}"):
            new = ask_as_written(new, old, Settings())
            check_taught(list_concepts([new]), rules.taught)
            if needs_model(new) and "prose" not in bench.kinds:
                raise InputError("A rule in prose needs a language model; start the workbench with prose in --kinds.")
            if quotes_private_value(new, PrivateValues(rules.labelled)):
                raise InputError("Rules get shared, and this one quotes a private value. Mark the value under Redact.")
        after = [rule for rule in rules.rules if rule is not old] + ([new] if new else [])
        if not marking_rules(after) and not any(map(needs_model, after)):
            raise InputError("No rule would be left to mark anything; write another first.")
        return old, new, after

    @app.get("/api/rules")
    def read_rules() -> dict[str, Json]:
        version, rules = bench.version, bench.rules
        marks, engine = weigh_rules(rules, bench.list_unlabelled()), rules.engine
        listed = [
            {**rule, "kind": kind_of(rule), "definition": definition_of(rule), "marks": marks.get(rule["id"])}
            for rule in rules.rules
        ]
        about = {"version": version, "revision": project.get("revision", 0), "labelled": len(rules.labelled)}
        values = {"always": engine.lists.always, "never": engine.lists.never, "removed": project.get("removed", [])}
        corrected = [check["id"] for check in project.get("checks", [])]
        return about | values | {"rules": listed, "kinds": bench.kinds, "corrected": corrected}

    @app.post("/api/rules/trial")
    def try_change(change: RuleChange) -> dict[str, Json]:
        _, new, after = plan(change)
        return {"text": new and new["text"], "effects": try_rules(bench.rules, after, bench.list_unlabelled())}

    @app.post("/api/rules")
    def change_rules(change: RuleChange) -> None:
        old, new, _ = plan(change)
        wordings = {"old": old and format_rule(old), "new": new and format_rule(new)}
        action = "add" if not old else "edit" if new else "remove"
        with bench.deciding(change.revision, on="rule", decision=action, by=change.by, **wordings):
            gone = {identify_rule(rule) for rule in (old, new) if rule}
            own = [rule for rule in project.get("own", []) if identify_rule(rule) not in gone]
            removed = [rule for rule in project.get("removed", []) if identify_rule(rule) not in gone]
            project.set("own", own + ([new] if new else []))
            project.set("removed", removed + ([old] if old and (not new or len(gone) > 1) else []))

    @app.delete("/api/removed/{position}")
    def allow_again(position: int, revision: int) -> None:
        removed = project.get("removed", [])
        if not 0 <= position < len(removed):
            raise ConflictError("The rules were changed in another tab. Look at them again, and then decide.")
        rule = removed.pop(position)
        with bench.deciding(revision, on="rule", decision="allow", new=format_rule(rule)):
            project.set("removed", removed)
            project.set("own", project.get("own", []) + [rule] * rule["id"].startswith("own-"))

    @app.delete("/api/corrections/{position}")
    def withdraw(position: int, revision: int) -> None:
        checks = project.get("checks", [])
        with bench.deciding(revision, on="correction", decision="withdraw"):
            project.set("checks", [check for at, check in enumerate(checks) if at != position])

    @app.post("/api/draft")
    def learn_again() -> None:
        with bench.deciding(None, on="rules", decision="learn again"):
            project.set("is_chosen", False)

    @app.get("/api/rules/archive")
    def export_rules() -> Response:
        with tempfile.TemporaryDirectory(dir=project.folder) as scratch:
            (folder := Path(scratch, "rules")).mkdir()
            bench.rules.constitution.save(folder / "constitution.json")
            return send_file("rules.zip", Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes())
