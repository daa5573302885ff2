"""Numbers as a person sees them, in a cell or in a copy of one."""

import re
from datetime import datetime, time
from functools import lru_cache
from typing import NamedTuple

from macgraph.documents.records.workbook import format_digits

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_LAST_DAY = 2_958_465


class Source(NamedTuple):
    """The column or field that a value belongs to."""

    headings: tuple[str, ...] = ()
    layout: str = ""  # its number format
    is_1904: bool = False  # the year from which its dates are counted

    def show(self, stored: str) -> str:
        """A number as a date, or with its leading zeros, if its format says so."""
        if not _NUMBER.fullmatch(stored):
            return stored.removesuffix("T00:00:00")
        number = float(stored)
        if _is_date(self.layout) and 0 <= number <= _LAST_DAY:
            from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

            moment = from_excel(number, MAC_EPOCH if self.is_1904 else WINDOWS_EPOCH)
            return str(moment.date() if isinstance(moment, datetime) and moment.time() == time() else moment)
        if not number.is_integer():
            return f"{number:.15g}"
        return format_digits(int(number), self.layout) or (stored if stored.isdecimal() else str(int(number)))


@lru_cache(maxsize=256)
def _is_date(layout: str) -> bool:
    from openpyxl.styles.numbers import is_date_format

    return bool(is_date_format(layout))
