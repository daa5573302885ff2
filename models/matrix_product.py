"""Whether matrix_product.c may stand in for llama.cpp's routines: it must give the same bits, and sooner.

The check runs as a script, so that another processor or another llama.cpp can crash nothing else.
"""

import ctypes
import functools
import random
import struct
import subprocess
import sys
import time
from importlib.util import find_spec

MANY_ROWS, ONE_ROW = "ggml_gemm_q4_0_8x8_q8_0", "ggml_gemv_q4_0_8x8_q8_0"
SHAPES = ((32, 1, 8), (2048, 1, 24), (32, 4, 8), (96, 20, 24), (2048, 64, 256))  # length, rows, columns
TIMINGS = 5


@functools.cache
def usable_library() -> str | None:
    """There is none after an install without a C compiler, or for a processor other than x86-64."""
    built = find_spec("macgraph.models._matrix_product")
    if sys.platform != "linux" or not built or not built.origin:
        return None
    return built.origin if passes(built.origin) else None


def passes(library: str) -> bool:
    return subprocess.run([sys.executable, "-P", __file__, library], capture_output=True).returncode == 0


def _blocks(count: int, scales: int, size: int, chance: random.Random) -> bytes:
    def block() -> bytes:
        values = chance.randbytes(size).replace(b"\x80", b"\x81")  # an activation is never -128
        return struct.pack(f"{scales}e", *(chance.uniform(-1, 1) for _ in range(scales))) + values

    return b"".join(block() for _ in range(count))


def products(library: str) -> tuple[list[bytes], float]:
    """What the library's routines make of fixed random matrices, and their best time on the last."""
    routines, chance, results = ctypes.CDLL(library), random.Random(0), []
    for length, rows, columns in SHAPES:
        routine, band = (routines[ONE_ROW], 1) if rows == 1 else (routines[MANY_ROWS], 4)
        weights = _blocks(length // 32 * columns // 8, 8, 128, chance)
        activations = _blocks(length // 32 * rows // band, band, 32 * band, chance)
        stride = columns + 8
        out, seconds = (ctypes.c_float * (rows * stride))(), []
        for _ in range(TIMINGS):
            began = time.thread_time()
            routine(length, out, ctypes.c_size_t(stride), weights, activations, rows, columns)
            seconds.append(time.thread_time() - began)
        results.append(bytes(out))
    return results, min(seconds)


def stock_library() -> str:
    import xllamacpp

    library = str(xllamacpp.xllamacpp.__file__)
    ctypes.CDLL(library).ggml_cpu_init()  # fills its table of half floats
    return library


if __name__ == "__main__":
    (ours, our_time), (theirs, their_time) = products(sys.argv[1]), products(stock_library())
    sys.exit(ours != theirs or our_time >= their_time)
