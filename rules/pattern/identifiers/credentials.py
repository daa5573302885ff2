"""Keys, tokens and passwords: by their issuer's prefix, or by the name that they are given."""

import re
from collections.abc import Iterator

import regex

from macgraph.rules.pattern.identifiers.assignments import NO_VALUE, find_named, looks_random
from macgraph.rules.pattern.identifiers.scanning import Scan, find_occurrences
from macgraph.state.example import Range

_TAIL = r"[\w\-]{16,}+"
_ISSUED = {
    **dict.fromkeys(("sk-", "sk_", "rk_live_", "pk_live_", "whsec_", "hf_", "npm_", "pypi-", "gsk_", "lsv2_"), _TAIL),
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "shpat_", "dop_v1_"), _TAIL),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    **dict.fromkeys(("AIza", "ya29.", "xapp-"), _TAIL),
    "xox": r"[a-z]-[\w\-]{10,}+",
    "SG.": rf"{_TAIL}\.{_TAIL}",
    "eyJ": r"[\w\-]{8,}+\.[\w\-]{4,}+(?:\.[\w\-]++){0,3}",
    "hooks.slack.com/": r"[\w/]{20,}+",
}
_TOKENS = {prefix: re.compile(rf"(?<![A-Za-z0-9]){re.escape(prefix)}{tail}") for prefix, tail in _ISSUED.items()}
# A key that was cut short has no last line.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:[^\0]{0,12000}?-----END [A-Z ]{0,50}-----|(?:\s*+[A-Za-z0-9+/=]{16,}+)*+)"
)
_SCHEME = re.compile(r"(?:bearer|basic|token) +([\w\-.~+/]{8,}+=*)", re.IGNORECASE)
_IN_A_LINK = regex.compile(r"(?:://[^\s:/@\0]{0,64}+:|:thin:\w{1,64}+/)([^\s/\0]{1,128})@")
_ARGUMENT = r"""(?|'([^'\n\0]{1,200}+)'|"([^"\n\0]{1,200}+)"|([^\s\0"'`\-][^\s\0"'`;]{0,200}+))"""
_IN_CODE = regex.compile(
    r"""(?:IDENTIFIED (?:WITH \w+ )?BY |identified (?:with \w+ )?by (?='\S+' ?;)|SecureString (?=["'])"""
    rf"""|[Aa]uth=?\(["'][^"'\n\0]{{1,64}}+["'], ?(?=["'])){_ARGUMENT}"""
)
# Programs, with the option that gives each its password.
_OPTIONS = {
    r"curl|https?|smbclient": r"""(?:[uUa]|-(?:proxy-)?user|-auth)[ =]?["']?[^\s:%\0]{0,64}+[:%]""",
    r"mysql\w*|mariadb\S*|7za?|(?:un)?rar": "p",
    r"sshpass(?= -p)|mongo(?:sh|dump|restore|import|export)?|login|mosquitto_\w+": "p ?",
    r"sqlcmd|bcp|(?:un)?zip|ipmitool": "P ?",
    r"redis-cli": "a ",
    r"ldap\w+": "w ?",
    r"htpasswd": r"[cB]*b[cB]* \S+ \S+ ",
}
_REST_OF_COMMAND = r"(?: (?:(?! && | ssh )[^\n\0|;]|\\\r?\n){0,300})? -"
_OPTION = "|".join(rf"(?={flag})(?<=\b(?:{names}){_REST_OF_COMMAND}){flag}" for names, flag in _OPTIONS.items())
_IN_A_COMMAND = regex.compile(rf" -(?:{_OPTION}){_ARGUMENT}")
_LOGIN = r"[\w.$\-]++:"
_INPUT = r"""(?P<password>[^\n\0]{1,200}?)(?=["']? ?(?:\| ?(?:sudo|chpasswd|passwd)|&& |[\r\n\0]|\Z))"""
_PIPED = regex.compile(
    rf"""(?:(?:echo(?: -\w)?|printf) (?=[^\0]{{1,300}}?\| ?(?:sudo )?chpasswd)["']?{_LOGIN}"""
    r"""|echo(?: -\w)? (?=[^\n\0|]{1,200}\| ?(?:(?:sudo )?passwd (?:\S+ )?--stdin|sudo -k?S))["']?"""
    rf"""|chpasswd(?: -\w)? ?<<(?:< ?["']?| ?\S{{1,20}}\r?\n){_LOGIN}){_INPUT}(?:\r?\n{_LOGIN}{_INPUT})*"""
)
# The view reads the \n of \\nas\share as a line break, so only a space ends a share's name.
_NET = regex.compile(
    rf"""(?i)\bnet (?:use (?:[a-z*]:? )?(?:"[^"\0]{{1,200}}"|[^ \0]{{1,200}}+)(?: /[\w:]++)*?"""
    rf"""(?: (?=\S++ /u(?:ser)?:)| /u(?:ser)?:(?:(?-i:[A-Z]++\n)|\w++[\t\r\f])?\S++ )|user \S++ (?=\S++(?: /|\s*$)))"""
    rf"(?![/*]){_ARGUMENT}",
    regex.MULTILINE,
)
_SIGNS = {
    _IN_A_LINK: ("://", ":thin:"),
    _IN_CODE: ("identified ", "securestring", "auth"),
    _IN_A_COMMAND: (" -",),
    _PIPED: ("echo ", "printf ", "chpasswd"),
    _NET: ("net use",),
}


def find_secrets(scan: Scan) -> Iterator[Range]:
    text = scan.text
    for prefix, shape in _TOKENS.items():
        for at in find_occurrences(text, prefix):
            if (token := shape.match(text, at)) and looks_random(token[0][len(prefix) :]):
                yield token.span()
    yield from (key.span() for at in find_occurrences(text, "-----BEGIN ") if (key := _PRIVATE_KEY.match(text, at)))
    for at in find_occurrences(scan.lower, "bearer ", "basic ", "token "):
        is_a_header = "authorization" in scan.lower[max(0, at - 20) : at]
        if (given := _SCHEME.match(text, at)) and (is_a_header or (len(given[1]) >= 12 and looks_random(given[1]))):
            yield given.start(1), given.start(1) + len(given[1].rstrip("."))
    yield from find_named(scan, "secret")


def find_passwords(scan: Scan) -> Iterator[Range]:
    for shape, signs in _SIGNS.items():
        found = (shape.match(scan.text, at) for at in find_occurrences(scan.lower, *signs))
        places = (place for given in found if given for place in given.spans(1))
        yield from (place for place in places if not NO_VALUE.fullmatch(scan.text, *place))
    yield from find_named(scan, "password")
