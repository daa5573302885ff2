import json
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import Mock

import openai
import pytest
from answer_samples import calls_for, requests
from rich.console import Console
from samples import labelled, letter, letters, read_json, read_lines, write_lines
from scripted import Fail, Say, ScriptedServer

import macgraph
from macgraph.evals import distill, growth, overhead, rows
from macgraph.evals.benchmark import Benchmark
from macgraph.evals.data_sets import DataSet, load_tab_passages
from macgraph.evals.local_server import serve_locally
from macgraph.evals.peers import with_gepa, with_mac_prompt
from macgraph.evals.peers.harness import Harness
from macgraph.evals.peers.with_mac_prompt import Relay
from macgraph.evals.stages import Stages
from macgraph.reports.bench import render_bench


def test_a_benchmark_goes_on_from_the_stage_that_failed(tmp_path):
    with (stages := Stages(tmp_path / "bench")).open({"seed": 1}):
        stages.once("first", lambda: {"score": 1})
        with pytest.raises(ZeroDivisionError):
            stages.once("second", lambda: {"score": 1 / 0})
    with (stages := Stages(tmp_path / "bench")).open({"seed": 1}):
        assert [stages.once(name, lambda: {"score": 2})["score"] for name in ("first", "second")] == [1, 2]
    with pytest.raises(macgraph.InputError, match="other settings"), stages.open({"seed": 2}):
        pass


def test_passages_keep_their_spans_and_no_text_is_in_two_sets(tmp_path):
    recurring = "This paragraph stands, word for word, in every one of these invented judgments."
    documents = [
        labelled(f"FACTS\n{letter(n)['text']} Nobody has replied.\n{recurring}", f"case-{n}") for n in range(104)
    ]
    (tmp_path / "tab").mkdir()
    write_lines(tmp_path / "tab/entity_tab.jsonl", documents)
    sets = load_tab_passages(tmp_path)
    assert (len(sets.train), len(sets.val), len(sets.test)) == (64, 16, 48)
    for passage in sets.train:
        assert passage["spans"] == labelled(passage["text"])["spans"] != []


def test_missing_data_is_named(cli, tmp_path):
    result = cli("bench", "distill", "--data", tmp_path)
    assert (result.status, "has no tab/entity_tab.jsonl" in result.err) == (2, True)


@pytest.fixture
def public_data(tmp_path):
    """Invented letters, laid out as TAB's judgments are."""
    (tmp_path / "data/tab").mkdir(parents=True)
    write_lines(tmp_path / "data/tab/entity_tab.jsonl", letters(64))


def fields_of(call):
    return call.body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})


def proposing(text, fields):
    """The reply of a peer's writer, in whatever form it was asked for."""
    return Say({name: {"action": "add", "rule_index": -1}.get(name, text) for name in fields} or text)


@pytest.fixture
def bench(cli, server, public_data):
    def script(call):
        """Whoever writes a peer's instruction names every kind."""
        fields = fields_of(call)
        if "phrases" in fields or fields.keys() & {"rule", "rule_number"}:
            return None
        return proposing("Mark people, dates and amounts.", fields)

    def running(*arguments, status=0):
        result = cli("bench", "tab-docs", "--base-url", server.url, "--json", *arguments)
        assert result.status == status, result.err
        return json.loads(result.out) if status == 0 else result.err

    server.script = script
    return running


OPTIMISERS = [
    "macgraph-paper",
    "macgraph-rules",
    "gepa",
    "miprov2-instructions",
    "miprov2",
    "infer-rules",
    "mac-prompt",
]


@pytest.mark.parametrize("row", OPTIMISERS)
def test_an_optimiser_learns_within_the_budget_and_every_call_is_counted(bench, server, row):
    if row == "mac-prompt" and not find_spec("mac"):
        pytest.skip("mac-prompt is installed only on request, for its licence")
    figures = bench("--rows", row, "--max-calls", 150)["rows"][row]
    if row == "infer-rules":  # it adds its rules on further lines, which the scripted annotator does not read
        assert figures["learned"][0][0].endswith("\nMark people, dates and amounts.")
    else:
        assert (figures["score"], figures["interval"], figures["unanswered"]) == (100, [100, 100], 0)
    assert (figures["calls"], figures["tokens"]) == (len(server.calls), sum(server.tokens))
    assert figures["learning"]["calls"] <= 150
    learning = json.dumps([call.body for call in server.calls[: figures["learning"]["calls"]]])
    assert not any(test["text"] in learning for test in letters(24, first=40))


@pytest.mark.parametrize("row", ["gepa", "miprov2"])
def test_a_peer_has_our_prompt_and_schema(bench, server, row):
    bench("--rows", "no-rules", "--max-calls", 100)
    ours = server.calls.pop().body
    server.calls.clear()
    bench("--rows", row, "--max-calls", 100)
    annotating = [call for call in server.of("annotator") if "response_format" in call.body]
    assert annotating
    for call in annotating:
        assert call.body["messages"][0]["content"].startswith(ours["messages"][0]["content"])
        assert call.body["response_format"] == ours["response_format"]


@pytest.mark.parametrize("row", ["gepa", "miprov2"])
def test_an_outage_is_not_scored_and_a_peer_goes_on_without_paying_twice(bench, server, tmp_path, row):
    whole = bench("--rows", row, "--max-calls", 100, "--out", tmp_path / "whole")["rows"][row]
    server.calls.clear()
    server.tokens.clear()
    working = server.script
    server.script = lambda call: Fail(401) if call.number > 30 else working(call)
    assert "401" in bench("--rows", row, "--max-calls", 100, status=1)
    server.script = working
    resumed = bench("--rows", row, "--max-calls", 100)["rows"][row]
    assert (resumed["score"], resumed["calls"], resumed["learned"]) == (
        whole["score"],
        whole["calls"],
        whole["learned"],
    )
    assert len(server.tokens) == whole["calls"]


def test_rows_can_be_added_later_but_the_budget_cannot_change(bench, server):
    first = bench("--rows", "no-rules")["rows"]
    later = bench("--rows", "no-rules,macgraph-patterns")["rows"]
    assert (later["no-rules"], len(server.calls)) == (first["no-rules"], 24)
    assert later["macgraph-patterns"]["score"] > later["no-rules"]["score"] == 40
    assert "other settings" in bench("--rows", "no-rules", "--max-calls", 300, status=2)


def test_the_splits_are_saved_and_give_the_same_score_to_other_commands(bench, cli):
    row = bench("--rows", "macgraph-patterns")["rows"]["macgraph-patterns"]
    folder = Path("runs/tab-docs/seed-0")
    assert [len(read_lines(folder / f"{split}.jsonl")) for split in ("train", "val", "test")] == [24, 16, 24]
    assert json.loads(cli("eval", folder / "patterns", folder / "test.jsonl", "--json").out)["f1"] == row["score"]


def test_the_table_shows_each_seed_and_a_ratio_with_its_decimal():
    row = {"score": 50, "interval": [40, 60], "by_seed": [38.5, None, 61.5], "calls": 1200.4, "times_the_memory": 1.7}
    with (console := Console(width=120)).capture() as shown:
        console.print(render_bench({"name": "some", "metric": "F1", "rows": {"gepa": row}}))
    assert "gepa 50 40 to 60 1,200 1.7 gepa, seed by seed: 38.5, none, 61.5." in " ".join(shown.get().split())


def test_gepa_reflects_on_fewer_examples_only_where_room_is_short(server, tmp_path):
    notes = [labelled(f"{record['text']} {'Nobody replied. ' * 60}", record["id"]) for record in letters(12)]
    benchmark = Benchmark(DataSet(notes[:8], notes[8:], []), tmp_path, {"base_url": server.url, "seed": 0}, {})
    with closing(Harness(benchmark, 100)) as harness:
        assert with_gepa.size_reflection_batch(harness) == 8
        harness.has_little_room = True
        assert with_gepa.size_reflection_batch(harness) == 2


def test_miprov2_says_so_when_its_budget_ends_before_it_chooses(server, tmp_path, monkeypatch):
    from macgraph.evals.peers import with_dspy

    monkeypatch.setattr(with_dspy, "log", log := Mock())
    server.script = lambda call: None if "phrases" in fields_of(call) else proposing("Mark it.", fields_of(call))
    benchmark = Benchmark(DataSet(letters(8), letters(4, 50), []), tmp_path, {"base_url": server.url, "seed": 0}, {})
    with closing(Harness(benchmark, 8)) as harness:
        assert with_dspy.run_mipro(harness, demos=True).instruction == harness.start
    assert "starting instruction" in log.warning.call_args.args[0]


@pytest.fixture
def distil(cli, server, monkeypatch):
    """The benchmark of MAC+, on letters."""
    for name in distill.OTHER_DOMAINS:
        monkeypatch.setitem(distill.OTHER_DOMAINS, name, lambda _: DataSet(letters(16), letters(4, 50), []))

    def running(first_test, *arguments):
        data = DataSet(letters(16), letters(4, 50), letters(4, first_test))
        monkeypatch.setattr(distill, "load_tab_passages", lambda _: data)
        return cli("bench", "distill", "--base-url", server.url, "--max-calls", 70, *arguments)

    return running


def test_the_benchmark_of_mac_plus_does_not_go_on_with_other_data(distil):
    assert [distil(first, "--rows", "teacher-mac").status for first in (60, 60, 70)] == [0, 0, 2]


def test_a_rows_budget_does_not_cut_the_teaching_short(distil, monkeypatch):
    def no_training(*_):
        raise macgraph.InputError("This is far enough.")

    monkeypatch.setattr(distill, "Distillation", no_training)
    assert distil(60, "--rows", "teacher-mac").status == 0
    assert "far enough" in distil(60, "--rows", "student-mac-plus").err
    budgets = [read_json(Path("runs/distill", run, "run.json"))["settings"] for run in ("teacher-mac", "pupa")]
    assert [(each["max_calls"], each["max_seconds"]) for each in budgets] == [(70, None), (None, 600)]


def test_the_papers_protocol_gives_peers_what_three_epochs_cost(bench, server):
    rows = bench("--protocol", "paper", "--rows", "macgraph-paper,miprov2,remac-random-5")["rows"]
    assert read_json(Path("runs/tab-docs-paper/seed-0/paper/summary.json"))["batches"] == 12
    assert rows["miprov2"]["learning"]["calls"] <= rows["macgraph-paper"]["learning"]["calls"]
    assert len(server.calls[-1].body["messages"]) == 2 + 2 * 5


def test_a_benchmark_goes_on_at_another_address(bench, cli, server):
    bench("--rows", "macgraph-paper", "--protocol", "paper")
    server.calls.clear()
    with closing(ScriptedServer()) as moved:
        arguments = "bench", "tab-docs", "--protocol", "paper", "--base-url", moved.url, "--rows", "remac-random-1"
        assert (cli(*arguments).status, len(moved.calls), server.calls) == (0, 16, [])
        moved.models = ["another"]
        assert "other settings" in cli(*arguments).err


def test_the_row_that_is_timed_alone_makes_its_own_calls(bench, server):
    bench("--rows", "retrieval,retrieval-plain")
    assert (len(server.calls), len({call.key for call in server.calls})) == (48, 24)


def test_miprov2_shows_only_right_answers(bench, server):
    bench("--rows", "miprov2", "--max-calls", 100)
    shown = [m["content"] for call in server.of("annotator") for m in call.body["messages"] if m["role"] == "assistant"]
    assert any("$1" in reply for reply in shown)
    assert not any("Oslo" in reply for reply in shown)


def test_seeds_fan_out_over_dask(bench, server, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as cluster:
        result = bench("--rows", "no-rules", "--seeds", 2, "--seed", 5, "--scheduler", cluster.scheduler_address)
    assert (result["seeds"], result["rows"]["no-rules"]["by_seed"], len(server.calls)) == ([5, 6], [40, 40], 48)
    assert (result["rows"]["no-rules"]["examples"], result["rows"]["no-rules"]["calls"]) == (24, 24)


def test_presidio_is_scored_on_the_same_examples(bench):
    row = bench("--rows", "presidio-bert")["rows"]["presidio-bert"]
    assert (row["examples"], row["calls"]) == (24, 0)
    assert row["precision"] < 100  # it marks the towns
    assert row["leakage"] < 100


def test_a_missing_peer_is_skipped_unless_it_was_named(bench, monkeypatch):
    monkeypatch.setattr(rows, "find_spec", lambda module: module != "mac")
    chosen, skipped = rows.select_rows(rows.list_rows("tools", as_in_paper=False), None)
    assert {"no-rules", "retrieval", "gepa"} <= set(chosen)
    assert list(skipped) == ["mac-prompt"]
    assert not any("presidio" in name or "remac" in name for name in chosen)
    assert "pip install mac-prompt" in bench("--rows", "mac-prompt", status=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tab-docs", "--rows", "gpa"], 'no row "gpa"'),
        (["tab-docs", "--set", "epochs=9"], 'fixes "epochs"'),
        (["tab-docs", "--rows", "gepa", "--max-tokens", 900], "no budget of tokens"),
        (["tab-docs", "--rows", "gepa", "--set", "max_seconds=9"], "no budget of seconds"),
        (["tab-docs", "--rows", ","], 'no row ""'),
        (["overhead", "--model", "large"], "takes no --model"),
        (["distill", "--protocol", "paper"], "takes no --protocol"),
    ],
)
def test_what_a_benchmark_would_ignore_is_refused(cli, public_data, arguments, cause):
    result = cli("bench", *arguments)
    assert (result.status, cause in result.err) == (2, True)


def test_a_budget_too_small_for_a_peer_is_refused(bench):
    assert "cannot try one proposal" in bench("--rows", "gepa", "--max-calls", 20, status=2)


def test_the_relay_keeps_room_for_a_last_validation(server, tmp_path):
    benchmark = Benchmark(DataSet(letters(8), letters(4, 50), []), tmp_path, {"base_url": server.url, "seed": 0}, {})
    with closing(Harness(benchmark, 6)) as harness, serve_locally(Relay(harness).answer, keep_alive=True) as url:
        client = openai.OpenAI(base_url=url, api_key="none")

        def phrases(record):
            messages = [{"role": "system", "content": "1. Mark amounts."}, {"role": "user", "content": record["text"]}]
            reply = client.chat.completions.create(model="annotator", messages=messages)
            return json.loads(reply.choices[0].message.content).get("phrases")

        assert [phrases(record) for record in letters(4)] == [["$100"], ["$101"], None, None]
        assert [phrases(record) for record in letters(4, 50)] == [["$150"], ["$151"], ["$152"], ["$153"]]


def test_mac_prompt_can_read_tool_calls_and_so_learn_from_them(server, tmp_path):
    pytest.importorskip("mac", reason="mac-prompt is installed only on request, for its licence")
    lesson = "Make one call for each room."

    def script(call):
        fields = fields_of(call)
        if "calls" in fields:
            degrees = int(call.text.split("\n")[0].split()[-1])
            return Say({"calls": calls_for(degrees, ["hall", "den"] if lesson in call.rules else ["hall"])})
        return proposing(lesson, fields)

    server.script = script
    data = DataSet(requests(8), requests(4, 50), [], task="tools")
    with closing(Harness(Benchmark(data, tmp_path, {"base_url": server.url, "seed": 0}, {}), 100)) as harness:
        assert with_mac_prompt.optimise(harness).instruction == lesson
    shown = [line for call in server.calls for line in call.prompt.splitlines() if line.startswith("Predicted:")]
    assert len(shown) >= with_mac_prompt.ERRORS_WITH_TOOLS
    assert all("hall" in line for line in shown)


def test_the_ideal_counts_calls_that_must_wait_for_each_other():
    calls = [("rules", "")] * 9 + [("decision", ""), ("creator", "")] + [("new rules", "")] * 8
    assert overhead.count_rounds(calls) == 5


def test_learning_sends_no_request_twice(monkeypatch):
    for name, value in {"DELAY": 0.001, "REPEATS": 1, "TRAIN": 40}.items():
        monkeypatch.setattr(overhead, name, value)
    measured = overhead.bench_overhead(["macgraph", "gepa"])["rows"].values()
    assert [(row["calls"] > 80, row["repeats"]) for row in measured] == [(True, 0)] * 2


def test_growth_runs_a_job_at_two_sizes(monkeypatch):
    monkeypatch.setitem(growth.JOBS, "apply", (None, 10))
    row = growth.bench_growth(["apply"])["rows"]["apply"]
    assert (row["a_tenth"]["calls"], row["calls"]) == (10 + growth.WARM_UP, 100 + growth.WARM_UP)


@pytest.mark.parametrize("name", ["learn", "learn-patterns", "apply-patterns", "documents", "workbench"])
def test_each_job_of_growth_runs(name, server):
    assert growth._run_job(name, 10, server.url)["megabytes"] > 0
