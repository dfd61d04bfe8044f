"""What is shipped."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pathjudge
from tests.support.study import right_answer, write_study

ROOT = Path(__file__).parents[1]


def test_the_public_names():
    assert pathjudge.__all__ == ["InputError", "PathjudgeError"]


def test_the_wheel_runs_eval_outside_the_checkout(lab, server, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, check=True, cwd=ROOT, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        shipped = set(wheel.namelist())
    sources = [path for path in (ROOT / "app").rglob("*.*") if "__pycache__" not in path.parts]
    assert {path.relative_to(ROOT / "app").as_posix() for path in sources} <= shipped

    server.models["vlm"] = right_answer
    script = "import pathjudge.cli.main as cli; print(cli.__file__); cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *lab.eval_arguments(write_study(tmp_path / "study", 2))],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert "100.0%" in done.stdout
