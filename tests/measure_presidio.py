"""Presidio on labelled examples that no benchmark covers: python tests/measure_presidio.py test.jsonl"""

import sys

from macgraph.evals.contest import Contest
from macgraph.evals.data_sets import DataSet
from macgraph.evals.peers.with_presidio import tagged
from macgraph.formats.labels.dataset import read
from macgraph.tasks.scoring import figures

if __name__ == "__main__":
    contest = Contest(DataSet([], [], [example.record() for example in read(sys.argv[1]).examples]), None, {}, {})
    for back_end in ("spacy", "spacy-organisations"):
        found = figures(contest.task, list(tagged(contest, back_end).matches.values()))
        print(back_end, "{score} {interval}, precision {precision}, recall {recall}, leaked {leakage}".format(**found))
