"""Sizes past which input is refused. Each is far above real use."""

from macgraph.state.errors import InputError
from macgraph.state.example import Json

LONGEST_RECORD = 50_000_000  # characters in a line, a cell or a text file
LONGEST_TO_REDACT = 20_000_000  # characters in all the fields of a record
LONGEST_JSON = 1_000_000_000  # characters in a JSON file that has to be parsed whole
DEEPEST_NESTING = 100
MOST_ALTERNATIVES = 10_000  # right values of one argument
LARGEST_WORKBOOK = 2_000_000_000  # bytes, unpacked
HIGHEST_PACKING = 200  # unpacked to packed size, once a workbook unpacks to more than LONGEST_RECORD
LARGEST_FILE = 200_000_000  # bytes of a document, such as a PDF or a mailbox
LARGEST_UNPACKED = 400_000_000  # bytes of its parts and attachments
MOST_PAGES, MOST_PARTS = 2000, 10_000  # of a PDF, and of a Word or Excel file
DEEPEST_ATTACHMENT, DEEPEST_MAIL = 5, 30  # files within files, and parts within a mail's parts
VOLUME_CHARACTERS, VOLUME_BYTES = 1_000_000, 20_000_000  # of the part of a mailbox that is one document
MOST_SHEET_ROWS = 1_048_576  # Excel's own limit


def check_nesting(value: Json, where: str) -> None:
    waiting = [(value, 1)]
    while waiting:
        outer, depth = waiting.pop()
        if isinstance(outer, dict | list | tuple):
            if depth > DEEPEST_NESTING:
                raise InputError(f"{where}: nested too deeply; keep a record within {DEEPEST_NESTING} levels.")
            inner = outer.values() if isinstance(outer, dict) else outer
            waiting += [(part, depth + 1) for part in inner if isinstance(part, dict | list | tuple)]
