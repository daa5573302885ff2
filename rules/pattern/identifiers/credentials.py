"""Keys, tokens and passwords: by their issuer's prefix, or by the name that they are given."""

import re
from collections.abc import Iterator

from macgraph.rules.everyday_words import is_everyday
from macgraph.rules.pattern.identifiers.cues import WORD_END, WORD_START
from macgraph.rules.pattern.identifiers.scanning import Scan, find_occurrences
from macgraph.state.example import Range

MIN_SECRET_CHARS = 8
LONG_VALUE = 200  # names inside one are passed over, which keeps the time linear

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
_IN_A_LINK = re.compile(r"://[^\s:/@\0]{0,64}+:([^\s/\0]{1,128})@")

_SECRET_WORDS = ("key", "token", "secret", "credential", "session", "cookie", "auth")
_PASSWORD_WORDS = ("pass", "pwd", "pw", "pin", "cvv", "cvc", "contraseña", "kennwort", "senha", "пароль", "密码")
_SECRET_NAME = re.compile(r"(?i)(?:key|token|secret|credential|session[_\-]?id|cookie|auth)s?(?![a-z])")
_QUALIFIER = re.compile(r"(?i)(?:api|secret|private|access|signing|encryption)[ _\-]?\Z")
_PASSWORD_NAME = re.compile(
    rf"(?i)(?:pass(?:word|wort|wd|phrase|code)|(?<=mot de )passe|{WORD_START}(?:pass(?= ?=|\"?:)|pwd|pw|pin|cvv|cvc)"
    r"|contraseña|kennwort|senha|пароль|密码)(?:[_ ]?(?:hash|code|number|confirmation)|(?:s|[_ ]?\d)(?=[\"']? ?[:=]))?"
    + WORD_END
)
_VALUE = re.compile(
    r"""(?x)
    (?P<inner>["']?[\s,:{]{1,5}["']?(?:value|old|new|current)(?=["']?[:=]))?
    (?: (?:["']?[ \t]*+(?=[:=]))? (?P<sign>=>|:=|[:=>]) (?:\n\n(?P<field>[^\n\0]{1,200}+)|[ \t]*+(?:\r?\n[ \t]*+)?)
      | (?:[ ]for[ ](?:my[ ]|the[ ])?\S{1,40})?[ ](?:is|was|to|ist|es|est)(?:[ ]now)?:?[ ]
      | (?P<space>[ ])
    )
    (?(field)|(?:
        \[?(?P<quote>["'“‘])(?P<quoted>[^\n\0]{1,200}?)(?:(?P=quote)(?!\w)|[”’])
      | (?!\{["'}\s]|\[\])(?P<bare>(?:(?![&;,]\w{1,40}=|</|["'][,}\]])[^\s\0，。])++)
    ))
    """
)
_OPEN_TAG = re.compile(r"<[\w:.\-]*\Z")
_LINE_START = re.compile(r"(?:\A|\n)[ \t]*[\w\-]*\Z")
_MORE_WORDS = re.compile(r"(?: \w+){1,7}(?=\r?\n|\Z)")
_UNSET = {"null", "none", "true", "false", "nil", "undefined", "required", "redacted", "yes", "no", "n/a"}


def find_secrets(scan: Scan) -> Iterator[Range]:
    text = scan.text
    yield from _find_cells(scan, "secret")
    for prefix, shape in _TOKENS.items():
        for at in find_occurrences(text, prefix):
            if (token := shape.match(text, at)) and _looks_random(token[0][len(prefix) :]):
                yield token.span()
    yield from (key.span() for at in find_occurrences(text, "-----BEGIN ") if (key := _PRIVATE_KEY.match(text, at)))
    for at in find_occurrences(scan.lower, "bearer ", "basic ", "token "):
        is_a_header = "authorization" in scan.lower[max(0, at - 20) : at]
        if (given := _SCHEME.match(text, at)) and (is_a_header or (len(given[1]) >= 12 and _looks_random(given[1]))):
            yield given.start(1), given.start(1) + len(given[1].rstrip("."))
    for name, given, (start, end) in _find_assignments(scan, _SECRET_WORDS, _SECRET_NAME):
        value = text[start:end]
        # A plain "key" is often a table's or a door's, so its value has to look the part.
        is_qualified = name[0].lower() == "secret" or _precedes(_QUALIFIER, name)
        if len(value) >= MIN_SECRET_CHARS and ((is_qualified and given["sign"]) or _looks_random(value)):
            yield start, end


def find_passwords(scan: Scan) -> Iterator[Range]:
    text = scan.text
    yield from _find_cells(scan, "password")
    yield from _find_cells(scan, "pin")
    yield from (link.span(1) for at in find_occurrences(text, "://") if (link := _IN_A_LINK.match(text, at)))
    for name, given, (start, end) in _find_assignments(scan, _PASSWORD_WORDS, _PASSWORD_NAME):
        value = text[start:end]
        is_a_word = value.rstrip("!?").replace("-", "").replace("'", "").isalpha() and value[1:] == value[1:].lower()
        if (word := name[0].lower()).startswith(("pin", "cv")):
            is_given = value.isdigit() and len(value) >= 3
        elif (word == "pwd" and value.startswith("/")) or (word == "pass" and value.isdigit() and len(value) < 4):
            is_given = False  # a shell's working folder, or a count of tests
        elif given["sign"] or given["quoted"]:
            is_given = value.lower() not in _UNSET
            if given["bare"] and _precedes(_LINE_START, name) and (more := _MORE_WORDS.match(text, end)):
                end = more.end()  # a passphrase
        elif given["space"]:
            is_given = len(value) >= 6 and any(map(str.isdigit, value))
        else:  # "my password is wrong", or "my password is swordfish"
            is_given = not is_a_word or not (is_everyday(value.rstrip("!?")) or value.endswith(("ed", "ing", "ly")))
        if is_given:
            yield start, end


def _find_cells(scan: Scan, kind: str) -> Iterator[Range]:
    for start, end, cue in scan.cells:
        if kind in cue.hinted and (value := scan.text[start:end].strip()):
            if kind == "pin":
                fits = value.isdigit() and len(value) >= 3
            elif kind in cue.named:
                fits = value.lower() not in _UNSET and (any(map(str.isalnum, value)) or len(set(value)) > 3)
            else:
                fits = len(value) >= MIN_SECRET_CHARS and _looks_random(value)
            if fits:
                yield (start := scan.text.index(value, start)), start + len(value)


def _find_assignments(
    scan: Scan, words: tuple[str, ...], names: re.Pattern[str]
) -> Iterator[tuple[re.Match[str], re.Match[str], Range]]:
    text, reached = scan.text, 0
    for at in sorted(find_occurrences(scan.lower, *words)):
        if at < reached or not (name := names.match(text, at)):
            continue
        given = _VALUE.match(text, name.end())
        while given and (given["sign"] != ">" or _precedes(_OPEN_TAG, name)):
            reached = given.end() if len(given[0]) > LONG_VALUE else reached
            part = next(part for part in ("field", "quoted", "bare") if given[part])
            value = given[part].rstrip(".,;:)}]\"'") if part == "bare" else given[part]
            if any(map(str.isalnum, value)) or len(set(value)) > 3:
                yield name, given, (given.start(part), given.start(part) + len(value))
            following = _VALUE.match(text, given.end()) if given["inner"] else None  # "new" after "old"
            given = following if following and following["inner"] else None


def _precedes(pattern: re.Pattern[str], name: re.Match[str]) -> bool:
    return bool(pattern.search(name.string, max(0, name.start() - 40), name.start()))


def _looks_random(value: str) -> bool:
    if " " in value or "://" in value:
        return False
    has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return has_both or (len(value) >= 16 and sum(map(str.isupper, value)) > len(value) // 4) or len(set(value)) == 1
