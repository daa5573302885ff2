import re
import subprocess
import sys

import pytest
from drawing import DRAWINGS
from samples import ROOT, read_lines

import macgraph
from macgraph.probing.settings import ProbeSettings
from macgraph.state.distillation import Collecting, Training
from macgraph.state.settings import ApplySettings, Settings

PAGES = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


@pytest.mark.real_models
def test_the_example_program_runs(server, data, tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/learn_and_redact.py", data, server.url], check=True)
    assert read_lines(tmp_path / "redacted.jsonl")[0]["text"] == "[REDACTED] paid [REDACTED] on [REDACTED]."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(cli, page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = (page.parent / target).resolve() if target else page
        assert linked.exists()
        assert not anchor or anchor in anchors_of(linked)
    for command, rest in re.findall(r"^macgraph (\w+)([^#\n]*)", "\n".join(shell_blocks(page)), re.MULTILINE):
        offered = cli(command, "--help")
        assert offered.status == 0
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(re.findall(r"--[a-z-]+", offered.out))


def test_the_readme_shows_what_its_first_command_prints(cli):
    before, after = re.search(r"```text\n(.*?\n)\n(.*?)```", PAGES[ROOT / "README.md"], re.DOTALL).groups()
    assert (ROOT / "examples/note.txt").read_text(encoding="utf-8") == before
    assert (
        cli("apply", ROOT / "examples/hotel-rules.md", ROOT / "examples/note.txt", "--redact", "--out", "-").out
        == after
    )


def test_the_reference_has_every_public_name():
    members = (name for kind in (macgraph.Constitution, macgraph.Run) for name in vars(kind) if name[0] != "_")
    missing = {
        name for name in (*macgraph.__all__, *members) if not re.search(rf"\b{name}\b", PAGES[ROOT / "docs/api.md"])
    }
    assert missing == {"choose_treatment"}  # for macgraph's own use


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", PAGES[page], re.DOTALL)


def test_every_setting_is_documented():
    """As `name`, `name=value` or `name.part`, or as its flag."""
    manual = "\n".join(PAGES.values())
    inline = re.findall(r"`([^`\n]+)`", re.sub(r"(?s)```.*?```", "", manual))
    named = {
        found[1]
        for code in inline
        if (found := re.fullmatch(r"(?:--set )?(\w+)(?:=.*|\.(?!md$|py$|txt$|json|csv$).*)?", code))
    }
    flags = {flag.replace("-", "_") for flag in re.findall(r"(?<![\w-])--([a-z][a-z-]*)", manual)}
    forms = (Settings, ApplySettings, ProbeSettings, Collecting, Training)
    assert sorted({name for form in forms for name in form.model_fields} - named - flags) == []


@pytest.mark.parametrize("page", DRAWINGS)
def test_the_graphs_are_drawn_from_the_code(page):
    assert DRAWINGS[page] in PAGES[ROOT / page]
