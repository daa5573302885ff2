"""The embedded server's own process: llama.cpp on loopback, until the parent closes standard input or dies."""

import ctypes
import json
import os
import sys
from typing import Any

CONTEXT_TOKENS = 4096  # for each slot
PROMPT_CACHE_MIB = 2048  # filled as needed. It holds the passages of a pool, to which one rule after another is put.
NGRAM_TOKENS, DRAFT_TOKENS = 16, 23


def main() -> None:
    request = json.loads(sys.stdin.readline())
    if request["library"]:
        ctypes.CDLL(request["library"], ctypes.RTLD_GLOBAL)  # loaded first, so its symbols override llama.cpp's
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = request["path"]
    params.hostnames = ["127.0.0.1"]
    # Other users and web pages can reach loopback too.
    params.api_keys = [request["key"]]
    params.endpoint_slots = False
    params.ui = False
    params.n_parallel = request["slots"]
    params.n_ctx = request["slots"] * CONTEXT_TOKENS
    params.kv_unified = False  # in a shared context, one long prompt could make the others fail
    params.lora_adapters = [xllamacpp.CommonAdapterLoraInfo(path, 1.0) for path in request["adapters"]]
    # This cache goes by tokens alone, and would hand one adapter what another had computed.
    params.cache_ram_mib = 0 if request["adapters"] else PROMPT_CACHE_MIB
    params.enable_reasoning = 0  # thinking would take minutes on a CPU, and most of the context
    if request["tuned"]:
        _tune(params)
    memory_file = ""
    if request["tuned"] and not request["adapters"] and hasattr(os, "memfd_create"):
        params.slot_save_path, memory_file = "/proc/self/fd/", str(os.memfd_create("prefix"))
    params.verbosity = 1
    if hasattr(os, "sched_getaffinity"):
        threads = min(len(os.sched_getaffinity(0)), 16)
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads

    server = xllamacpp.Server(params)
    print("ready", server.listening_address, memory_file, flush=True)
    sys.stdin.read()
    os._exit(0)  # at once: an orderly shutdown would wait for the reply under way


def _tune(params: Any) -> None:
    from xllamacpp import common_speculative_type, get_device_info, llama_flash_attn_type

    # On a CPU, flash attention waits for memory at every cached token, which halves the generation speed.
    if not any(device["type"].name.endswith("GPU") for device in get_device_info()):
        params.flash_attn_type = llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # N-gram speculative decoding speeds up repeated text. Drafts from shorter n-grams are too often rejected.
    params.speculative.types = [common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = NGRAM_TOKENS, DRAFT_TOKENS


if __name__ == "__main__":
    main()
