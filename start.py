"""Set pathjudge up in .venv beside this file, then run it.

python3 start.py demo     any pathjudge command, with the models that run in process
python3 start.py test     the tests; further arguments go to pytest
python3 start.py lint     ruff, mypy and import-linter
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Given to pip as constraints, so that each command installs only the part of it that it needs.
LOCK = "requirements.lock"
EVERYTHING = "dev,local,open-clip,slides,timm,torchvision"
LINTERS = ("ruff check .", "ruff format --check .", "mypy", "lint-imports")


def install(extras: str) -> None:
    """Skipped while nothing that decides the packages has changed."""
    inputs = [(ROOT / name).read_bytes() for name in ("pyproject.toml", LOCK)]
    stamp = ENVIRONMENT / f"installed-{extras}"
    if stamp.exists() and stamp.read_bytes() == b"".join(inputs):
        return
    print(f"Installing pathjudge in {ENVIRONMENT}. This takes a few minutes.", file=sys.stderr)
    try:
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        pip = [PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "-c", LOCK]
        subprocess.run([*pip, "-e", f".[{extras}]"], check=True, cwd=ROOT, stdout=sys.stderr)
    except subprocess.CalledProcessError:
        sys.exit("The installation failed. On Debian and Ubuntu it needs the package python3-venv.")
    stamp.write_bytes(b"".join(inputs))


def fails(program: str, *arguments: str) -> bool:
    return subprocess.call([PYTHON.with_name(program), *arguments], cwd=ROOT) != 0


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("pathjudge needs Python 3.11 or newer.")
    # Modules are compiled on first use, which spares minutes of installing, and must then be kept.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if arguments == ["lint"]:
        install(EVERYTHING)
        return sum(fails(*linter.split()) for linter in LINTERS)
    if arguments[:1] == ["test"]:
        install(EVERYTHING)
        pytest = [PYTHON, "-m", "pytest", "-n", "4", "--dist", "worksteal"]
        return subprocess.call([*pytest, *arguments[1:]], cwd=ROOT)
    install("local,slides" if arguments[:1] == ["slides"] else "local")
    command = [str(PYTHON), "-m", "pathjudge", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
