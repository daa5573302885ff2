"""Whether matrix_product.c may stand in for llama.cpp's routines: it must give the same bits, and sooner.

The comparison runs as a script, so that another processor or another llama.cpp can crash nothing else.
"""

import ctypes
import functools
import logging
import platform
import random
import struct
import subprocess
import sys
import time
from importlib.util import find_spec

MANY_ROWS, ONE_ROW = "ggml_gemm_q4_0_8x8_q8_0", "ggml_gemv_q4_0_8x8_q8_0"
# Length, rows, columns.
EDGES = ((32, 1, 8), (32, 4, 8), (96, 20, 24))
TIMED = ((2048, 1, 512), (2048, 64, 256))
TIMINGS, ROUNDS, TIMEOUT = 9, 5, 60
DIFFERS, SLOWER, FAILS = "its results differ", "it is slower here", "it does not run here"

log = logging.getLogger("macgraph")


def can_be_built() -> bool:
    return (platform.system(), platform.machine()) == ("Linux", "x86_64")


def built_library() -> str | None:
    built = find_spec("macgraph.models.embedded._matrix_product")
    return built.origin if built else None


@functools.cache
def usable_library() -> str | None:
    if not can_be_built():
        return None
    library = built_library()
    if reason := objection_to(library) if library else "it was not compiled at install, which needs a C compiler":
        log.info("The embedded model runs without macgraph's faster matrix product: %s.", reason)
        return None
    return library


def objection_to(library: str) -> str:
    """Empty if there is none."""
    try:
        command = [sys.executable, "-P", __file__, library]
        said = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=True).stdout
    except subprocess.SubprocessError:
        return FAILS
    return next((objection for objection in (DIFFERS, SLOWER) if objection in said), "")


def _blocks(count: int, scales: int, size: int, chance: random.Random) -> bytes:
    def block() -> bytes:
        values = chance.randbytes(size).replace(b"\x80", b"\x81")  # an activation is never -128
        return struct.pack(f"{scales}e", *(chance.uniform(-1, 1) for _ in range(scales))) + values

    return b"".join(block() for _ in range(count))


def _product(library: ctypes.CDLL, length: int, rows: int, columns: int) -> tuple[bytes, float]:
    """What the library makes of fixed random matrices, and its best time."""
    chance, stride = random.Random(0), columns + 8
    routine, band = (library[ONE_ROW], 1) if rows == 1 else (library[MANY_ROWS], 4)
    weights = _blocks(length // 32 * columns // 8, 8, 128, chance)
    activations = _blocks(length // 32 * rows // band, band, 32 * band, chance)
    out, seconds = (ctypes.c_float * (rows * stride))(), []
    for _ in range(TIMINGS):
        began = time.perf_counter()
        routine(length, out, ctypes.c_size_t(stride), weights, activations, rows, columns)
        seconds.append(time.perf_counter() - began)
    return bytes(out), min(seconds)


def _is_slower(ours: ctypes.CDLL, stock: ctypes.CDLL, shape: tuple[int, int, int]) -> bool:
    """A round is so short that one hiccup of the host can decide it."""
    return all(_product(ours, *shape)[1] > _product(stock, *shape)[1] for _ in range(ROUNDS))


def _compare(library: str) -> None:
    import xllamacpp

    ours, stock = ctypes.CDLL(library), ctypes.CDLL(xllamacpp.xllamacpp.__file__)
    stock.ggml_cpu_init()  # fills its table of half floats
    for shape in EDGES + TIMED:
        if _product(ours, *shape)[0] != _product(stock, *shape)[0]:
            print(DIFFERS)
        if shape in TIMED and _is_slower(ours, stock, shape):
            print(SLOWER)


if __name__ == "__main__":
    _compare(sys.argv[1])
