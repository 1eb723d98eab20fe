"""Programs and libraries that pip cannot provide, installed once from conda-forge."""

import asyncio
import ctypes
import fcntl
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import click
import platformdirs

from cutterhead.local.errors import LaunchError


def programs_folder() -> Path:
    """Where programs are kept. All data folders share it, and it is safe to delete."""
    if chosen := os.environ.get("CUTTERHEAD_PROGRAMS"):
        return Path(chosen).expanduser().resolve()
    if os.geteuid() == 0:
        # Root's servers run under another account, which cannot see into root's own cache.
        return Path("/var/cache/cutterhead")
    return platformdirs.user_cache_path("cutterhead")


def install(package: str, major: str | None = None) -> Path:
    """Return the prefix that holds a conda-forge package, installing it first if need be."""
    prefix = programs_folder() / (f"{package}-{major}" if major else package)
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                click.echo(f"Installing {package} from conda-forge in {prefix}", err=True)
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_download(f"{package} {major}.*" if major else package, prefix))
                complete.touch()
    except Exception as error:  # rattler's errors share no narrower base class
        raise LaunchError(f"Could not install {package} in {prefix}: {error}") from error
    finally:
        os.umask(umask)
    return prefix


async def _download(spec: str, prefix: Path) -> None:
    import rattler

    with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=prefix.parent / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=Path(downloads), show_progress=False)


def provide_openmp() -> None:
    """Make libgomp, which LightGBM's wheel needs, loadable here and in child processes."""
    if sys.platform != "linux":
        return
    try:
        ctypes.CDLL("libgomp.so.1")
    except OSError:
        libraries = install("libgomp") / "lib"
        library = libraries / "libgomp.so.1"
        # conda-forge leaves this link to a second package, which chooses among OpenMP runtimes.
        with suppress(FileExistsError):
            library.symlink_to("libgomp.so")
        ctypes.CDLL(str(library))
        paths = [os.environ.get("LD_LIBRARY_PATH"), str(libraries)]
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, paths))
