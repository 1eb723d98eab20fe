"""The most that is read, and the refusal of more."""

from projects.errors import Refusal

MAX_BYTES = 2 * 1024**3
MAX_WORKBOOK_BYTES = 1024**3
MAX_COLUMNS = 5000
MAX_MEMBERS = 100_000
MAX_LINE = 1024**2
MAX_NAME = 120
# A historian's export is put in order of time in memory, at about 40 bytes a reading.
MAX_READINGS = 30_000_000
MAX_TAG_CELLS = 1_000_000_000
BATCH_CELLS = 3_000_000


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(
            "The file is over the limit of 2 GB, which also holds once it is unpacked. "
            "Split it into smaller files."
        )


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Refusal(
            f"The table has {columns:,} columns, over the limit of {MAX_COLUMNS:,}. "
            "Export fewer columns."
        )
