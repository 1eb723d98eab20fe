"""Installs the checkout in .venv, at the versions in requirements.txt. Standard library only.

It must itself run on any Python from 3.11 on.
"""

import fcntl
import hashlib
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
VERSION = (ROOT / ".python-version").read_text().strip()
IS_THAT_VERSION = f"import sys; sys.exit(not sys.version.startswith('{VERSION}.'))"
INPUTS = (ROOT / "pyproject.toml", ROOT / "requirements.txt")


def main(dev: bool) -> None:
    stamps = [VENV / "installed", *([VENV / "installed-dev"] if dev else [])]
    # The path counts too: an editable install points at the checkout, which may have moved.
    wanted = hashlib.sha256(b"".join([bytes(ROOT), *map(Path.read_bytes, INPUTS)])).hexdigest()
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not works(PYTHON, "-c", IS_THAT_VERSION):
            create()
        if all(stamp.exists() and stamp.read_text() == wanted for stamp in stamps):
            return
        print(f"Installing Python packages in {VENV}", file=sys.stderr)
        install("--constraint", "requirements.txt", "--editable", ".[dev]" if dev else ".")
        for stamp in stamps:
            stamp.write_text(wanted)


def create() -> None:
    """On the Python that .python-version names. Where there is none, uv fetches one."""
    for python in (sys.executable, f"python{VERSION}"):
        suits = works(python, "-c", IS_THAT_VERSION)
        if suits and run(python, "-m", "venv", "--clear", "--without-pip", VENV):
            return
    venv.create(VENV, clear=True, symlinks=True)
    with tempfile.TemporaryDirectory() as folder:
        # A copy, as uv is about to clear the environment that it is in.
        uv = (found := find_uv()) and shutil.copy(found, folder)
        if not (uv and run(uv, "venv", "--quiet", "--clear", "--python", VERSION, VENV)):
            sys.exit(f"Cutterhead needs Python {VERSION}. Put python{VERSION} on PATH.")


def find_uv() -> str | None:
    uv = shutil.which("uv", path=VENV / "bin") or shutil.which("uv")
    if not uv and run(*pip(), "install", "--quiet", "uv"):
        return str(VENV / "bin" / "uv")
    return uv


def install(*arguments: str) -> None:
    """Install with uv, which is much faster, or else with pip, which may know of a mirror."""
    uv = find_uv()
    # Compiling now spares every service, and the first job, from doing it at once.
    options = ("--quiet", "--compile-bytecode", "--python", PYTHON)
    if uv and run(uv, "pip", "install", *options, *arguments):
        return
    if not run(*pip(), "install", *arguments):
        sys.exit("The Python packages could not be installed. The cause is above.")


def pip() -> list[str | Path]:
    """A pip that installs into .venv. Debian's Python comes without ensurepip."""
    if works(PYTHON, "-m", "pip", "--version") or works(PYTHON, "-m", "ensurepip"):
        return [PYTHON, "-m", "pip", "--disable-pip-version-check"]
    base = Path(sys.base_prefix, "bin", "python3")
    if works(base, "-m", "pip", "--version"):
        return [base, "-m", "pip", "--disable-pip-version-check", "--python", PYTHON]
    sys.exit(
        "This Python cannot install packages: it has neither pip nor ensurepip. "
        "On Debian or Ubuntu, run `sudo apt install python3-venv`, then try again."
    )


def run(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode == 0


def works(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0
    except OSError:
        return False


if __name__ == "__main__":
    try:
        main(dev=sys.argv[1:] == ["dev"])
    except OSError as error:
        sys.exit(f"Could not set up {VENV}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
