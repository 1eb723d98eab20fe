"""Installs the checkout in .venv, at the versions in requirements.txt. Standard library only."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
INPUTS = (ROOT / "pyproject.toml", ROOT / "requirements.txt")


def main(dev: bool) -> None:
    stamps = [VENV / "installed", *([VENV / "installed-dev"] if dev else [])]
    # The path counts too: an editable install points at the checkout, which may have moved.
    wanted = hashlib.sha256(b"".join([bytes(ROOT), *map(Path.read_bytes, INPUTS)])).hexdigest()
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not works(PYTHON, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"):
            venv.create(VENV, clear=True, symlinks=True)
        if all(stamp.exists() and stamp.read_text() == wanted for stamp in stamps):
            return
        print(f"Installing Python packages in {VENV}", file=sys.stderr)
        install("--constraint", "requirements.txt", "--editable", ".[dev]" if dev else ".")
        for stamp in stamps:
            stamp.write_text(wanted)


def install(*arguments: str) -> None:
    """Install with uv, which is much faster, or else with pip, which may know of a mirror."""
    uv = shutil.which("uv", path=VENV / "bin") or shutil.which("uv")
    if not uv and run(*pip(), "install", "--quiet", "uv"):
        uv = str(VENV / "bin" / "uv")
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
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


if __name__ == "__main__":
    try:
        main(dev=sys.argv[1:] == ["dev"])
    except OSError as error:
        sys.exit(f"Could not set up {VENV}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
