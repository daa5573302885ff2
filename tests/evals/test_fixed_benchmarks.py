"""The benchmarks that take --data alone, on a little invented data."""

import csv
import json
from pathlib import Path
from typing import get_args

import presidio_stand_in
import pytest
from samples import letters, write_lines

from macgraph.cli.bench import Compared
from macgraph.evals import label_order, solver, speed
from macgraph.evals.data_sets import DATA_SETS


@pytest.fixture
def bench(cli):
    def rows(name, *options):
        result = cli("bench", name, "--json", *options)
        assert result.status == 0, result.err
        return json.loads(result.out)["rows"]

    return rows


def lay_out(*names):
    Path("data/suite").mkdir(parents=True)
    for name in names:
        for split, records in {"train": letters(12), "val": letters(4, 500), "test": letters(5, 600)}.items():
            write_lines(Path(f"data/suite/{name}-{split}.jsonl"), records)


@pytest.mark.quick
def test_every_comparison_that_the_command_offers_has_its_data_set():
    assert set(DATA_SETS) == set(get_args(Compared))


@pytest.mark.quick
@pytest.mark.parametrize("name", ["solver", "suite", "speed", "long-documents"])
def test_missing_data_is_named(cli, name):
    result = cli("bench", name)
    assert (result.status, "name the folder that holds it with --data" in result.err) == (2, True)


def test_the_paired_gate_tells_a_real_gain_from_noise(bench):
    accepted = {name: row["score"] for name, row in bench("gates").items()}
    assert accepted["paired, worth 0"] < 10 < 20 < accepted["strict, worth 0"]
    assert accepted["paired, worth 10"] > 80


@pytest.mark.quick
def test_the_solver_is_right_only_where_it_gives_the_published_answer(bench, cli):
    problems = [("A = 2\nB = A * 3\nWhat is B?", 6), ("A = 1 / 4\nWhat is A?", 0.25)]
    problems += [("A = 2\nWhat is A?", 3), ("A = B + 1\nWhat is A?", 1)]
    (file := Path("data", solver.PROBLEMS)).parent.mkdir(parents=True)
    with file.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows([("Full Problem", "Full Answer"), *problems])
    assert bench("solver") == {"solver": {"score": 50, "examples": 4}}
    assert "As published" in cli("bench", "solver").out


def test_the_suite_scores_each_test_set_and_keeps_its_runs(bench, monkeypatch):
    monkeypatch.setattr("macgraph.evals.peers.with_presidio.build_analyser", presidio_stand_in.build_analyser)
    lay_out("tab")
    rows = bench("suite", "--rows", "tab-p,tab-4")
    assert {name: row["examples"] for name, row in rows.items()} == dict.fromkeys(
        ("tab-patterns", "tab-presidio", "tab-4-judgments"), 5
    )
    assert (rows["tab-patterns"]["score"], rows["tab-presidio"]["score"]) == (100, 40)
    assert '"concept"' in Path("runs/suite/tab-4-judgments/constitution.json").read_text(encoding="utf-8")
    assert "seconds" not in bench("suite", "--rows", "tab-patterns")["tab-patterns"]


def test_tab_measures_count_whole_entities_and_keep_their_runs(bench):
    Path("data/tab").mkdir(parents=True)
    write_lines(Path("data/tab/entity_tab.jsonl"), letters(52))
    [row] = (rows := bench("tab-measures", "--rows", "patterns")).values()
    assert (row["examples"], row["score"], row["entity_recall"], row["token_precision"]) == (24, 100, 100, 100)
    assert bench("tab-measures", "--rows", "patterns") == rows


def test_label_order_sets_chosen_documents_beside_random_ones(bench, monkeypatch):
    for name, value in {"SETS": ["tab"], "SIZES": [10], "DRAWS": 1}.items():
        monkeypatch.setattr(label_order, name, value)
    monkeypatch.setattr(label_order.VECTORS, "most_words", 0)  # so that it is put back
    lay_out("tab")
    assert {name: row["score"] for name, row in bench("label-order").items()} == dict.fromkeys(
        ("tab, 10 chosen", "tab, 10 random"), 100
    )


def test_speed_is_documents_over_seconds(bench, monkeypatch):
    for name, value in {"SHORT_DOCUMENTS": 50, "ROUNDS": 1, "_time_presidio": presidio_stand_in.time_presidio}.items():
        monkeypatch.setattr(speed, name, value)
    lay_out("tab")
    rows = bench("speed")
    documents = {"short documents": 50, "judgments": 21, "judgments, concepts": 21, "judgments, presidio": 21}
    assert {name: row["score"] for name, row in rows.items()} == pytest.approx(
        {name: count / rows[name]["seconds"] for name, count in documents.items()}, abs=0.5
    )
    assert rows["short documents"]["megabytes"] > 0
