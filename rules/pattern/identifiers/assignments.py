"""Secrets that are known by their name: under a heading, in configuration and code, or in a sentence."""

import re
from collections.abc import Iterator

import regex

from macgraph.rules.everyday_words import is_everyday
from macgraph.rules.pattern.identifiers.cues import Cue, read_headings
from macgraph.rules.pattern.identifiers.scanning import DATE, Scan, find_occurrences
from macgraph.state.example import Range

SHORTEST = {"secret": 8, "password": 6}  # of a value that has to look the part
LONG_VALUE = 200  # names inside one are passed over, which keeps the time linear

_WORDS = {  # of which every name has one
    "secret": ("key", "token", "secret", "credential", "sess", "cookie", "auth"),
    "password": (
        "pass",
        "pw",
        "pin",
        "cvv",
        "cvc",
        "security code",
        "contraseña",
        "kennwort",
        "senha",
        "пароль",
        "密码",
    ),
}
_NAME_START = regex.compile(r"(?ri)(?:\b[a-z]{1,12} (?=[kt])|mot de )?[a-z\d_.\-]{0,40}+.")  # read backwards
_NAME_END = re.compile(r"(?i)(?:[_.\-]{0,2}[a-z\d]){0,40}+(?: (?:hash|code|number|phrase|confirmation|\d(?= ?:))\b)?")
_GIVEN = r"""
    (?: [|>][+\-]?\r?\n(?P<indent>[ ]++)(?P<block>[^\r\n\0]++(?:\r?\n(?P=indent)[^\r\n\0]++)*+)  # YAML
      | (?:\[\s*+|[bruf@]|(?:Secret)?Str(?:ing)?\(|[\w.]++\(["']\w*+["'],[ ]?|\S++[ ](?:or|\|\||\?\?)[ ])?  # a default
        (?P<quote>"{3}|'{3}|["'“‘`])(?![ ]|(?P=quote))\n?(?P<quoted>[^\n\0]{1,200}?)(?:\n?(?P=quote)(?!\w)|[”’])
      | (?!\{["'}\s]|\{\d++:[ ]|\[\](?!\w)|(?:""|'')(?![\w%$#@!*^]))
        (?P<bare>(?:(?![&;,](?!\d)\w{1,40}(?:[ ]\w++)?=|</|\]\]>|["'](?:,|[}\]]++(?!\w)))[^\s\0，。])++)
    )"""
_VALUE = re.compile(
    r"""(?x)
    (?P<inner>["']?(?:[\s,:{]{1,40}+["']?|</\w++>\s*+<)(?:value|old|new|current)(?=["']?[:=>]))?
    (?: (?P<apart>\t++|:?[ ]?[._…]{4,}+[ ]*+|(?:[ ]?\r?\n){1,2})(?=\S++[ \r]*+$)  # a form's label, and then one word
      | (?:["']\]?|[ ]\([\w ]++\)(?=:[ ]\S++$))?
        (?:(?::[ ]?[\w.\[\]&?]++(?:[ ]\|[ ]\w++)?|[ ][Ss]tring|\[\d*\])(?=[ ]=[ ]|=["']))?[ \t]*+  # a type
        (?P<sign>=>|:=|={2,3}(?=[ ]?["'])|[:=：](?!=[ ])
          | (?P<tag>(?:[\w:]++="[^"\n]*+"[ ]?)*+>(?:<!\[CDATA\[|(?=[^<]{1,200}+</))))[ \t]*+
        (?: (?!(?<==)\s++[\w.]++=)(?:\r?\n[ \t]*+){1,2}(?:-[ ])?  # on a later line, unless that starts something else
            (?![\w.\-]++(?::\s|[ ]=)|[A-Z_]{4,}+=|</?\w++[ >]|\[[\w.]++\]\s|\#[ ]|"{3}))?
      | (?:␣(?:for|of|on)(?:␣\S{1,40}){1,3}?)?(?:␣(?:is|was|has|have|been|got|now|changed|reset|set|updated))*
        (?:(?P<verb>␣(?:is|was|to|ist|es|est)(?:␣now)?:?|:)|[ ](?:-|are|were|will␣be|(?P<old>from)):?)(?:(?<!:)␣|[ ])
      | (?P<call>\((?=["'])|["'],[ ]?(?=["'][^\n"']*+["']\)))
      | [ ]
    )""".replace("␣", r"(?:[ ]?\r?\n[ ]*+|[ ])")  # a sentence may be wrapped
    + _GIVEN,
    re.MULTILINE,
)
_NEXT_VALUE = re.compile(
    r"""(?x)["']?(?:,\s*+"(?:old|new|current)":[ ]?|,?[ ](?:and|to)[ ]|,\s*+|\r?\n[ ]*-[ ])(?![\w\-]++["']?[:=])"""
    + _GIVEN
)
# What may stand before a name.
_OPEN_TAG = re.compile(r'<[\w:]*(?: (?:key|name)="[\w.]*)?\Z')
_DIRECTIVE = re.compile(r"\b(?:ENV|setx|login \S+)\s+\Z")  # of a Dockerfile or a .netrc
_LINE_START = re.compile(r"(?:\A|[\n;<])[ \t]*\Z")
_TROUBLE = re.compile(r"(?i)\b(?:forgot|forgotten|lost|reset|change|wrong|invalid|enter)(?: your| my)? \Z")
_CHANGE = re.compile(r"(?i)chang|set|updat|switch")
# What may stand after it, and is no secret: advice, a variable, a placeholder, a type, a path or code.
_ADVICE = re.compile(r"(?i)(?:click|tap|see|ask|use|enter|choose|please|must|should|same) \w|(?:new|await) \S+\(")
NO_VALUE = re.compile(
    r"""(?x)(?i:null|none|nil|nan|undefined|true|false|yes|no|[yn]|n/a|pass|fail|required|optional|redacted|flag|option
        |str|string|bytes|bool|your[\w\- ]*(?:key|token|secret|password|here)
        |\$\w{0,40}(?:passw(?:or)?d|(?:_|api)(?:pass|key|token|secret)))
    | \$[A-Z_]++|\$[A-Z]++_\w++|\$\d|[$\#]?\{[A-Za-z_.]++\}+|\$\{\w++\}+|%[A-Z_]++%|%s|!Ref|!vault
    | \$\([A-Za-z<][\w./\-]*+(?:\)+|[ ].*)?|\$?\{\{(?:.*\}\}|[.\-][\w.]*+)?
    | <[A-Za-z_\- ]++>|\[[A-Z_]++\d*\]+|/(?:Users|[a-z]{3,}+)/[\w./\-]*"""
)
_CODE = re.compile(
    r"""(?x)[($]*+[A-Za-z_][\w.]*+(?:\((?!\d)|\[)\**[\w.()\[\]=]*  # a call or an index
      (?:(?<=[(\[=bfr])["'][^"']*+(?:["'](?:[,)\]].*)?)?|[(),:;\]]|\]\.[a-z]++)
    | (?:self|this|os|process|config|settings|args|request|var|[a-z_.]+(?=\.\w*(?:password|secret|token)))\.[\w.]++
      [,;()}\]]*
    | (?i:\$?[a-z_.]*(?:pass|pwd|key|token|secret)[a-z_]*+[,;)}]++)  # an argument"""
)
_MORE_WORDS = re.compile(r"(?: \w+){1,7}(?=[ \t]*+(?:[\r\n;]|</|\]\]>|\Z))")
_FOLDER = re.compile(r"/[a-z]+")
_RUN_OF_WORDS = re.compile(r"(?=[A-Za-z]+[a-z][A-Z])[A-Za-z]{12,}")


def find_named(scan: Scan, kind: str) -> Iterator[Range]:
    """The values under a heading of this kind, and those after such a name."""
    text, reached = scan.text, 0
    for start, end, cue in scan.cells:
        if cue.hinted and _fits(kind, cue, value := text[start:end].strip()):
            yield (start := text.index(value, start)), start + len(value)
    for at, after in sorted((at, at + len(w)) for w in _WORDS[kind] for at in find_occurrences(scan.lower, w)):
        opening = at >= reached and _NAME_START.match(text, max(0, at - 60), at + 1)
        if opening and (ending := _NAME_END.match(text, after)):
            name, reached = text[opening.start() : ending.end()], ending.end()
            if read_headings((name,)).hinted and (given := _VALUE.match(text, reached)):
                yield from _read_values(kind, name, given)
                reached = given.end() if len(given[0]) > LONG_VALUE else reached


def looks_random(value: str) -> bool:
    if " " in value or "://" in value or DATE.match(value.replace("T", " ")):
        return False
    has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return (
        has_both
        or (len(value) >= 16 and sum(map(str.isupper, value)) > len(value) // 4)
        or value == value[0] * max(8, len(value))
    )


def _read_values(kind: str, name: str, first: re.Match[str]) -> Iterator[Range]:
    """What a name is set to. That is several values after a plural or "from", and for "old" and "new"."""
    text, cue = first.string, read_headings((name,))
    before = text[max(0, first.start() - len(name) - 40) : first.start() - len(name)]
    is_set = first["sign"] or name.startswith("--") or _DIRECTIVE.search(before)
    is_set = is_set or (first["call"] and (name.isupper() or "set" in name))
    if (first["tag"] and not (first["inner"] or _OPEN_TAG.search(before))) or (first["call"] and not is_set):
        return
    if first["apart"] and (not cue.named or before.rpartition("\n")[2].strip()):
        return
    if name.isupper() and "_" in name and "KEY" not in name:  # such as CI_TOKEN, though not SORT_KEY
        cue = cue._replace(named=cue.hinted)
    verb = first["verb"] or ""
    is_said = verb and (not verb.endswith("to") or _CHANGE.search(before + first[0]))  # not "a password to open it"
    # A word with a capital, such as "Submit", would be the form's next label.
    is_filled_in = first["apart"] and name.istitle() and (first["bare"] or "").isalpha() and first[0].islower()
    is_told = kind in cue.named and kind == "password" and (is_set or first["quoted"] or is_said or is_filled_in)
    is_in_trouble = kind == "password" and is_set and _TROUBLE.search(before)
    is_a_list = first["old"] or name.lower().replace("pass", "").endswith("s")
    given: re.Match[str] | None = first
    while given and not _is_no_literal(name, given):
        part = next(part for part in ("block", "quoted", "bare") if given[part])
        unopened = "".join(closing for opening, closing in ("()", "[]", "{}") if opening not in given[part])
        value = given[part].rstrip(".,;:\"'" + unopened) if part == "bare" else given[part]
        start, end = given.start(part), given.start(part) + len(value)
        if "pin" in cue.named or (is_set and given.re is _VALUE and not is_in_trouble):
            is_a_token = kind == "secret" and name.lower().endswith("token") and _RUN_OF_WORDS.fullmatch(value)
            is_given = _fits(kind, cue, value) or bool(is_a_token)
            if kind == "password" and _LINE_START.search(before) and (more := _MORE_WORDS.match(text, end)):
                end = more.end()  # a passphrase
        elif is_told or is_in_trouble:  # "my password is wrong", or "my password is swordfish"
            is_given = _fits(kind, cue, value) and (part == "quoted" or not _is_common_word(value))
        else:
            is_given = _fits(kind, Cue(hinted=cue.hinted), value)
        if is_given:
            yield start, end
        given = _NEXT_VALUE.match(text, end) if first["inner"] or (is_a_list and is_given) else None


def _fits(kind: str, cue: Cue, value: str) -> bool:
    if NO_VALUE.fullmatch(value) or not (any(map(str.isalnum, value)) or len(set(value)) > 3):
        return False
    if kind == "password" and value.isdigit():  # a short one after "pass" is a count of tests
        fewest = 3 if "pin" in cue.named else 4 if "pass" in cue.named else 1 if kind in cue.named else 6
        return len(value) >= fewest and bool(cue.named & {"pin", "pass"} or kind in cue.hinted)
    if kind in cue.named or (kind == "password" and "pass" in cue.named):
        return kind == "password" or len(value) >= SHORTEST[kind] or looks_random(value)
    return kind in cue.hinted and len(value) >= SHORTEST[kind] and looks_random(value)


def _is_no_literal(name: str, given: re.Match[str]) -> bool:
    """Whether code or advice stands for the value. In NAME=value, any text is a literal."""
    if not (bare := given["bare"]) or len(bare) > LONG_VALUE:
        return False
    if name.lower() == "pwd" and _FOLDER.fullmatch(bare):
        return True
    if name.isupper() and given[0].startswith("="):
        return False
    is_passed_on = given[0].startswith(" = ") and f"_{bare}".endswith(f"_{name.rpartition('.')[2].lstrip('_')}")
    is_told = given[0].endswith(f"\n{bare}") or (given.re is _VALUE and given["verb"])  # code would be indented
    is_code = not is_told and _CODE.fullmatch(bare)
    return bool(is_passed_on or is_code or _ADVICE.match(given.string, given.start("bare")))


def _is_common_word(value: str) -> bool:
    is_a_word = value.rstrip("!?").replace("-", "").replace("'", "").isalpha() and value[1:] == value[1:].lower()
    return is_a_word and (is_everyday(value.rstrip("!?")) or value.endswith(("ed", "ing", "ly")))
