import platform
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from samples import ROOT

from macgraph.models import embedded
from macgraph.models.matrix_product import passes
from macgraph.models.weights import gguf_file

pytestmark = pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it is not built")
SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
SOURCE = (ROOT / "models/matrix_product.c").read_text()


def has_loaded_it(server):
    return "_matrix_product" in Path(f"/proc/{server._process.pid}/maps").read_text()


def built(source, *flags):
    Path("changed.c").write_text(source)
    subprocess.run(
        ["cc", "-mavx2", "-mfma", "-mf16c", "-shared", "-fPIC", *flags, "changed.c", "-o", "c.so"], check=True
    )
    return str(Path("c.so").absolute())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("_mm256_fmadd_ps(sum, scale, totals[row][group])", "sum * scale + totals[row][group]"),
        ("if (!unpacked) abort();", "_Exit(9);"),
        ("ggml_gemm_q4_0_8x8_q8_0", "another_name"),
    ],
    ids=["rounds differently", "dies", "has no such routine"],
)
def test_a_library_that_differs_from_llama_cpp_is_refused(old, new):
    assert old in SOURCE
    assert not passes(built(SOURCE.replace(old, new), "-O3", "-ffp-contract=off"))


def test_the_model_gives_the_same_probabilities_with_and_without_it(monkeypatch):
    def observed():
        server = embedded.EmbeddedServer(gguf_file(SMALLEST), tuned=True)
        body = {"prompt": "Ms Roe paid for room 12 on Monday. " * 5, "temperature": 0, "n_predict": 8, "n_probs": 3}
        with httpx.Client(timeout=300, trust_env=False, headers={"Authorization": f"Bearer {server.key}"}) as client:
            reply = client.post(server.base_url.removesuffix("v1") + "completion", json=body | {"cache_prompt": False})
        loaded = has_loaded_it(server)
        server.stop()
        return loaded, reply.json()["completion_probabilities"]

    loaded, probabilities = observed()
    monkeypatch.setattr(embedded, "usable_library", lambda: None)
    assert loaded
    assert observed() == (False, probabilities)


def test_the_stock_engine_can_be_had_beside_the_tuned_one(monkeypatch):
    assert has_loaded_it(embedded.server_for(gguf_file(SMALLEST)))
    monkeypatch.setenv(embedded.STOCK_ENGINE, "1")
    assert not has_loaded_it(embedded.server_for(gguf_file(SMALLEST)))
