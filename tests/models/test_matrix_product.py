import logging
import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from samples import ROOT

from macgraph.models.embedded import convert, matrix_product
from macgraph.models.embedded import server as embedded
from macgraph.models.embedded.matrix_product import (
    DIFFERS,
    FAILS,
    SLOWER,
    check_library,
    find_built_library,
    is_supported_platform,
)
from macgraph.models.embedded.weights import resolve_gguf

pytestmark = pytest.mark.skipif(
    not is_supported_platform() or not (shutil.which("cc") or os.environ.get("MACGRAPH_TESTS_SKIP_NOTHING")),
    reason="it needs x86-64 Linux and a C compiler",
)
SOURCE = (ROOT / "models/embedded/matrix_product.c").read_text()
FLAGS = ["-O3", "-fno-strict-aliasing", "-ffp-contract=off", "-mavx2", "-mfma", "-mf16c", "-shared", "-fPIC"]
ROUNDING = ("_mm256_fmadd_ps(sum, scale, totals[row][group])", "sum * scale + totals[row][group]")
LONE_ROW = ("store(out + column, totals)", "store(out + column, totals * 1.01f)")


def built(old, new):
    assert old in SOURCE
    Path("changed.c").write_text(SOURCE.replace(old, new))
    subprocess.run(["cc", *FLAGS, "changed.c", "-o", "changed.so"], check=True)
    return str(Path("changed.so").absolute())


@pytest.mark.parametrize(
    ("change", "reasons"),
    [
        (("READ_AHEAD = 2048", "READ_AHEAD = 1024"), ("", SLOWER)),
        (ROUNDING, (DIFFERS,)),
        (LONE_ROW, (DIFFERS,)),
        (("if (!unpacked) abort();", "_Exit(9);"), (FAILS,)),
        (("ggml_gemm_q4_0_8x8_q8_0", "another_name"), (FAILS,)),
    ],
    ids=["harmless", "rounds differently", "is wrong for one row", "dies", "lacks a routine"],
)
def test_a_library_is_compared_with_llama_cpp(change, reasons):
    assert check_library(built(*change)) in reasons


@pytest.mark.parametrize(("seconds", "is_slower"), [([3, 1], False), ([3] * matrix_product.ROUNDS, True)])
def test_one_slow_round_does_not_refuse_it(seconds, is_slower, monkeypatch):
    ours = iter(seconds)
    monkeypatch.setattr(
        matrix_product, "_run_kernel", lambda library, *_: (b"", next(ours) if library == "ours" else 2)
    )
    assert matrix_product._is_slower("ours", "stock", matrix_product.TIMED_SHAPES[0]) == is_slower


def test_an_install_without_it_says_so(monkeypatch, caplog):
    monkeypatch.setattr(matrix_product, "find_built_library", lambda: None)
    monkeypatch.setattr(matrix_product, "log", logging.getLogger("under test"))
    with caplog.at_level(logging.INFO):
        assert matrix_product.find_usable_library.__wrapped__() is None
    assert "needs a C compiler" in caplog.text


@pytest.fixture(scope="module")
def four_bit_model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MACGRAPH_MODELS", str(tmp_path_factory.mktemp("models")))
        patch.setattr(convert, "MIN_WIDTH_FOR_4_BITS", 0)
        return resolve_gguf("HuggingFaceTB/SmolLM2-135M-Instruct")


def probabilities(server):
    body = {"prompt": "Ms Roe paid for room 12 on Monday, and", "temperature": 0, "n_predict": 8, "n_probs": 3}
    client = httpx.Client(timeout=300, trust_env=False, headers={"Authorization": f"Bearer {server.key}"})
    with closing(client):
        reply = client.post(server.base_url.removesuffix("v1") + "completion", json=body)
    server.stop()
    return reply.json()["completion_probabilities"]


def test_the_model_runs_on_it_and_gives_the_same_probabilities(four_bit_model, monkeypatch):
    def with_library(library):
        monkeypatch.setattr(embedded, "find_usable_library", lambda: library)
        return probabilities(embedded.server_for(four_bit_model))

    monkeypatch.delenv(embedded.STOCK_ENGINE, raising=False)
    assert find_built_library()
    expected = with_library(None)
    assert with_library(find_built_library()) == expected
    assert with_library(built(*LONE_ROW)) != expected
    assert with_library(built("sum, scale, totals", "sum, scale * 1.01f, totals")) != expected


def test_the_stock_engine_leaves_it_out(four_bit_model, monkeypatch):
    monkeypatch.setattr(embedded, "find_usable_library", lambda: pytest.fail("it was looked for"))
    monkeypatch.setenv(embedded.STOCK_ENGINE, "1")
    assert len(probabilities(embedded.server_for(four_bit_model))) == 8
