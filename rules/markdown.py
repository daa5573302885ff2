"""Rules from a Markdown list. Wrapped lines and nested items belong to the top-level item above them."""

import logging
import re
from itertools import pairwise
from pathlib import Path
from textwrap import shorten

from markdown_it import MarkdownIt

from macgraph.rules.kinds import marking_kinds
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.rules import split_example

EXPORT_NOTE = "This list leaves out"

_PARSER = MarkdownIt("commonmark").disable(["blockquote", "lheading", "reference"])  # these would eat a rule's text
# Items as a word processor or a hurried hand writes them.
_LOOSE_ITEM = re.compile(r"^([ \t]*)(?:[•–](?=\s)|(\d+[.)]|[-*+](?=\s))(?=[\sA-Z]))", re.MULTILINE)
_PINNED = re.compile(r"^[\[(]pinned[\])]\s*|\s*[\[(]pinned[\])]$", re.IGNORECASE)
_TUNED = re.compile(r" <!-- tuned: (.+?) -->")
_LABEL = re.compile(r" Label: `([^`]+)`")
_DEFINITION = r'(?i)\s*\*{0,2}\b(KIND)\*{0,2}:\*{0,2}\s*`((?:"`"|[^`])*+)`\.?'
_POLICY = "`macgraph learn DATA --policy FILE` drafts rules from running text."

log = logging.getLogger("macgraph")


def read_markdown_rules(content: str, path: Path) -> list[dict[str, Json]]:
    tidied = _LOOSE_ITEM.sub(lambda item: f"\n{item[1]}{item[2] or '-'}", content.replace("\N{NO-BREAK SPACE}", " "))
    tidied = re.sub(r"(?m)^([ \t]*\d+[.)])(?=[A-Z])", r"\1 ", tidied)
    if not (items := _extract_items(tidied)):
        raise InputError(f'{path} holds no rules; write one to a line, each starting with "- " or "1. ". {_POLICY}')
    for before, token in pairwise(_PARSER.parse(tidied)):
        is_lead_in = token.content.rstrip("*_ ").endswith(":") or token.content.startswith(EXPORT_NOTE)
        if before.type == "paragraph_open" and before.level == 0 and not is_lead_in:
            log.warning('%s: "%s" is outside the list, and is no rule. %s', path, shorten(token.content, 80), _POLICY)
    definition, rules = re.compile(_DEFINITION.replace("KIND", "|".join([*marking_kinds(), "question"]))), []
    for number, item in enumerate(items, 1):
        rule: dict[str, Json] = {"pinned": True} if _PINNED.search(item) else {}
        if tuned := _TUNED.search(item):
            rule["provenance"], item = {"proposed_by": "person", "tuned": tuned[1]}, _TUNED.sub("", item)
        if label := _LABEL.search(item):
            rule["label"], item = label[1], _LABEL.sub("", item)
        if len(found := definition.findall(text := _PINNED.sub("", item))) > 1:
            raise InputError(
                f"{path}: rule {number} has several {found[0][0].lower()}s; give each its own item, not indented."
            )
        rule["text"], rule["example"] = split_example(definition.sub("", text).strip())
        rules.append(rule | {kind.lower(): written for kind, written in found})
    return rules


def _extract_items(markdown: str) -> list[str]:
    items: list[str] = []
    depth = 0
    for token in _PARSER.parse(markdown):
        if token.type.startswith("list_item"):
            depth += token.nesting
        if token.type == "list_item_open" and depth == 1:
            items.append("")
        elif depth and token.type in ("list_item_open", "heading_open"):
            items[-1] += f" {token.info}{token.markup}"
        elif depth and not token.content.lstrip().startswith("<!--"):
            items[-1] += "".join(f" {line.strip()}" for line in token.content.splitlines() if line.strip())
        elif token.type in ("fence", "code_block"):  # a list as a chat model quotes it, or all indented
            items += _extract_items(token.content)
    return [item.strip() for item in items if item]
