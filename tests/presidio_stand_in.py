"""Takes the place of Presidio's analyser, whose spaCy model is a large download."""

import re
import sys
from types import SimpleNamespace

from scripted import KINDS


def build_analyser(back_end):
    """It finds people, which is right, and towns, which is wrong."""

    def analyze(text, language):
        found = re.finditer(f"{KINDS['people']}|{KINDS['towns']}", text)
        return [SimpleNamespace(start=each.start(), end=each.end()) for each in found]

    return SimpleNamespace(analyze=analyze)


def time_presidio(rules, texts):
    """For a new process, which no monkeypatch reaches."""
    from macgraph.evals import speed

    sys.modules["macgraph.evals.peers.with_presidio"] = sys.modules[__name__]
    return speed._time_presidio(rules, texts)
