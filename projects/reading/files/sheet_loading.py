"""Loads a workbook's sheets, once a process with limited memory has shown that they fit.

Calamine makes room for every cell up to a sheet's last, so one stray cell in a small file can cost
gigabytes, and it aborts the process that cannot get them.
"""

import io
import json
import resource
import subprocess
import sys
from collections.abc import Iterator

from python_calamine import CalamineSheet, SheetVisibleEnum, load_workbook

from projects.errors import Refusal

STRAY_CELLS = (
    "A sheet reaches far beyond the cells that it fills. Delete the stray cells below and "
    "beside the table, or save the table as CSV."
)

# Calamine itself refuses a sheet of over 100 million cells, of 32 bytes each.
_CALAMINE_LIMIT = 32 * 10**8


def load_sheets(content: bytes, wanted: str | None) -> Iterator[CalamineSheet]:
    """The wanted sheet if the workbook has it, or else every visible one."""
    book = load_workbook(io.BytesIO(content))
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    for name in [wanted] if wanted and wanted in book.sheet_names else visible:
        yield book.get_sheet_by_name(name, load_merged_cells=False)


def check_loadable(content: bytes, wanted: str | None, unpacked_size: int) -> None:
    """Only an abort is refused here. Any other failure comes again, with its cause, on loading."""
    # A full sheet takes up to four times its unpacked size. The rest is for empty cells.
    memory = 256 * 1024**2 + 24 * unpacked_size
    if memory < _CALAMINE_LIMIT:
        command = [sys.executable, "-m", __name__, json.dumps([wanted, memory])]
        if subprocess.run(command, input=content, capture_output=True).returncode < 0:
            raise Refusal(STRAY_CELLS)


def _load_within(wanted: str | None, memory: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    list(load_sheets(sys.stdin.buffer.read(), wanted))


if __name__ == "__main__":
    _load_within(*json.loads(sys.argv[1]))
