"""What the libraries raise on a file that they cannot read, as refusals that name the cause."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from python_calamine import CalamineError, PasswordError

from projects.errors import Refusal
from projects.reading.files.stray_cells import STRAY_CELLS

_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, UnicodeError, CalamineError)


def is_panic(error: BaseException) -> bool:
    """Each Rust library has its own class for a panic, which is no `Exception`."""
    return type(error).__name__ == "PanicException"


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except PasswordError as error:
        raise Refusal("The workbook has a password. Save it without one.") from error
    except UnicodeDecodeError as error:
        line = error.object[: error.end].rpartition(b"\n")[2][-120:]
        raise Refusal(
            f"The text is damaged, or changes its encoding, after “{repr(line)[2:-1]}”. "
            "Save the file as UTF-8."
        ) from error
    except BaseException as error:
        if isinstance(error, CalamineError) and "Cell limit exceeded" in str(error):
            raise Refusal(STRAY_CELLS) from error
        if is_panic(error) or isinstance(error, (*_DAMAGE, NotImplementedError)):
            raise Refusal(
                f"The file is damaged, cut short or packed in an unusual way ({error}). "
                "Export or copy it again."
            ) from error
        raise
