"""The product as a user installs it: from a wheel, in an environment outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]


def install_wheel(folder: Path) -> Path:
    """Return the new environment's `cutterhead`. It borrows this environment's dependencies."""
    uv = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
    environment = folder / "venv"
    venv.create(environment, symlinks=True)
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    options = ["--quiet", "--no-deps", "--compile-bytecode", f"--python={environment}"]
    subprocess.run([uv, "pip", "install", *options, *folder.glob("*.whl")], check=True)
    # Python reads no .pth file in a folder that is added like this, so the checkout stays unseen.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return environment / "bin" / "cutterhead"
