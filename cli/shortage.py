"""A full disk or too little memory in one sentence, however a library has wrapped it."""

import errno
import sqlite3

_DISK = "The disk is full, or a limit on disk space or file size was reached; make room and try again."
_DATABASE = "A database could not be read or written; check that its disk has room, and try again."
_MEMORY = "There is not enough memory; free some, or split the input into smaller texts, and try again."

_BY_ERRNO = {errno.ENOSPC: _DISK, errno.EDQUOT: _DISK, errno.EFBIG: _DISK, errno.ENOMEM: _MEMORY}
_BY_LXML_MESSAGE = {f"IO_{errno.errorcode[number]}": _DISK for number in (errno.ENOSPC, errno.EFBIG)}
_BY_SQLITE_CODE = {sqlite3.SQLITE_FULL: _DISK, sqlite3.SQLITE_IOERR: _DATABASE}
# Threads, the dynamic loader and native libraries say it only in words.
_BY_WORDS = {
    "No space left on device": _DISK,
    "can't start new thread": _MEMORY,
    "failed to map segment from shared object": _MEMORY,
    "annot allocate memory": _MEMORY,
    "can't allocate memory": _MEMORY,
}


def explain_shortage(error: BaseException) -> str | None:
    """The message for a full disk or a lack of memory anywhere in an error's chain, or None."""
    waiting, seen = [error], set()
    while waiting:
        if id(error := waiting.pop()) in seen:
            continue
        seen.add(id(error))
        if sentence := _explain_one(error):
            return sentence
        waiting += filter(None, (error.__cause__, error.__context__))  # `from None` only hides the context
        waiting += error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return None


def _explain_one(error: BaseException) -> str | None:
    if isinstance(error, MemoryError):
        return _MEMORY
    if isinstance(error, OSError) and error.errno:
        return _BY_ERRNO.get(error.errno)
    if isinstance(error, sqlite3.Error):
        return _BY_SQLITE_CODE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)  # without the extended code
    if type(error).__module__ == "lxml.etree":
        return _BY_LXML_MESSAGE.get(str(error))
    if type(error) in (RuntimeError, ImportError, OSError):  # others may quote a document, or a server's own troubles
        return next((sentence for words, sentence in _BY_WORDS.items() if words in str(error)), None)
    return None
