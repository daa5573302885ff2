import shutil
import subprocess
import sys
import zipfile

from samples import ROOT, read_json


def test_the_wheel_holds_one_package_that_learns_outside_the_checkout(server, tmp_path):
    litter = shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "__pycache__", "*.so")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=litter)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if ".dist-info" not in name} == {"macgraph"}
        wheel.extractall(tmp_path)
    # From this folder, the unpacked copy is found before the editable install.
    program = "import macgraph.cli.main as cli; print(cli.__file__); cli.main()"
    arguments = ["demo", "--base-url", server.url]
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    assert result.stdout.startswith(str(tmp_path))
    assert read_json(tmp_path / "runs/demo/summary.json")["status"] == "done"
