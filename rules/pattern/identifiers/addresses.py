"""E-mail, web and IP addresses."""

import ipaddress
import re
from collections.abc import Iterator

import regex

from macgraph.rules.pattern.identifiers.scanning import Scan, find_occurrences
from macgraph.rules.pattern.tokens import LETTER, LINK
from macgraph.state.example import Range

# Read backwards, from the @.
_MAILBOX = regex.compile(rf"(?V1r){LETTER}[{LETTER}._+%'’\-]{{0,63}}")
_DOMAIN = regex.compile(
    rf"(?V1){LETTER}++(?:-++{LETTER}++)*+(?:\.{LETTER}++(?:-++{LETTER}++)*+)++(?<=\p{{L}}\d*)"
    rf"|(?<!/\w{{1,64}}@)(?=\p{{L}}){LETTER}++(?:[.\-]++{LETTER}++)*+"  # a host's name, but not in a path
)
_IMAGE = re.compile(r"[1-4]x\.(?:png|jpe?g|webp)")  # logo@2x.png
_LINK = regex.compile(f"(?V1){LINK}")
_IPV4 = re.compile(r"[0-9](?<![0-9][0-9])(?<![0-9]\.[0-9])[0-9]{0,2}+(?:\.[0-9]{1,3}+){3}(?![0-9]|\.[0-9]{1,3}\b)")
_HEX_GROUPS = re.compile(r":[0-9A-Fa-f]{0,4}+:[0-9A-Fa-f:.]{0,45}+")
_FIRST_GROUP = re.compile(r"(?<![0-9A-Za-z])[0-9A-Fa-f]{0,4}\Z")
_VERSION = re.compile(
    r"(?:\bv|\b(?:version|section|release)[\"':=\s]{1,4}|\b(?:chrome|edg|opr|crios)/)\Z", re.IGNORECASE
)


def find_emails(scan: Scan) -> Iterator[Range]:
    text = scan.text
    for at in find_occurrences(text, "@"):
        domain = _DOMAIN.match(text, at + 1)
        if domain and not _IMAGE.fullmatch(domain[0]) and (mailbox := _MAILBOX.match(text, max(0, at - 64), at)):
            yield mailbox.start(), domain.end()


def find_links(scan: Scan) -> Iterator[Range]:
    reached = 0
    for at in sorted(find_occurrences(scan.lower, "http", "www.")):
        if at >= reached and (link := _LINK.match(scan.with_links, at)):
            yield link.span()
            reached = link.end()


def find_ip_addresses(scan: Scan) -> Iterator[Range]:
    text = scan.text
    for found in _IPV4.finditer(text):
        is_a_version = _VERSION.search(text, max(0, found.start() - 12), found.start())
        if max(map(int, found[0].split("."))) <= 255 and not is_a_version:
            yield found.span()
    for found in _HEX_GROUPS.finditer(text):
        first = _FIRST_GROUP.search(text, max(0, found.start() - 4), found.start())
        start = first.start() if first else found.start() + 1  # as in "host:2001:db8::1"
        written = text[start : found.end()].rstrip(".")
        # It may be followed by a colon, or by one and a port.
        for address in (written, written.rpartition(":")[0]):
            if _is_ipv6(address):
                yield start, start + len(address)
                break


def _is_ipv6(written: str) -> bool:
    """Whether this is an IPv6 address, and too long to be a slice such as [1::2] or a name such as A::b."""
    try:
        ipaddress.IPv6Address(written)
    except ValueError:
        return False
    return len(written) >= 7 and any(map(str.isdigit, written))
