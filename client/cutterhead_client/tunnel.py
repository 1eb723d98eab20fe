import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutterhead_client.connection import Connection

# The feed has no use for pandas, which takes a second and 60 MB to load.
if TYPE_CHECKING:
    import pandas as pd

type Rows = pd.DataFrame | Iterable[Mapping[str, Any]]

_CELLS_A_CALL, _ROWS_A_CALL = 500_000, 5000
_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+]\d\d:\d\d)"


class Tunnel:
    """Methods that start a job return once it has succeeded, and raise `Refused` if it fails."""

    def __init__(self, connection: Connection, tunnel_id: int) -> None:
        self.id, self._connection, self._path = tunnel_id, connection, f"tunnels/{tunnel_id}/"

    def upload(
        self, file: str | PathLike[str], mapping: Mapping[str, Any] | None = None, **answers: Any
    ) -> dict[str, Any]:
        """Imports a log, and returns its report. `answers` are such as `day_first=True`."""
        return self._import("logs/", file, mapping, answers)

    def upload_labels(
        self, file: str | PathLike[str], mapping: Mapping[str, Any] | None = None, **answers: Any
    ) -> dict[str, Any]:
        return self._import("ground-labels/", file, mapping, answers)

    def _import(
        self,
        call: str,
        file: str | PathLike[str],
        mapping: Mapping[str, Any] | None,
        answers: dict[str, Any],
    ) -> dict[str, Any]:
        fields = answers | ({"mapping": json.dumps(mapping)} if mapping else {})
        with Path(file).open("rb") as content:
            files = {"file": (Path(file).name, content)}
            queued = self._connection.call("POST", self._path + call, files=files, data=fields)
        job = self._connection.wait_for(queued["job"])
        return dict(self._connection.call("GET", f"logs/{job['log']}/")["report"])

    def run(self, task: str = "torque", **settings: Any) -> dict[str, Any]:
        """Fits a model, and returns the run with its report."""
        made = self._connection.call("POST", f"{self._path}runs/", json={"task": task, **settings})
        self._connection.wait_for(made["job"])
        return dict(self._connection.call("GET", f"runs/{made['id']}/"))

    def send(self, rows: Rows, **options: Any) -> dict[str, int]:
        """Stores rows, which may safely be sent again, and counts those read, kept and repeated."""
        counts: Counter[str] = Counter()
        for batch in _batches(_frame(rows)):
            report = self._connection.call(
                "POST", f"{self._path}rows/", json={"rows": batch, **options}
            )
            counts.update({key: n for key, n in report.items() if key.startswith("rows_")})
        return dict(counts)

    def predict(self, rows: Rows, task: str = "torque") -> pd.DataFrame:
        """A prediction for each row, under the same index. Nothing is stored."""
        import pandas as pd

        frame, path = _frame(rows), f"{self._path}{task}/predict/"
        answers = (self._connection.call("POST", path, json={"rows": b}) for b in _batches(frame))
        found = pd.json_normalize([each for answer in answers for each in answer["predictions"]])
        return found.set_axis(frame.index)

    def rows(self, **choice: Any) -> pd.DataFrame:
        """`choice` may have `start`, `end` and a list as `column`."""
        return self.table("rows", **choice)

    def rings(self, **choice: Any) -> pd.DataFrame:
        return self.table("rings", **choice)

    def table(self, name: str, **choice: Any) -> pd.DataFrame:
        """Any of the tunnel's CSV files, such as "stops", with its times in UTC."""
        import pandas as pd

        content = self._connection.request("GET", f"{self._path}{name}.csv", params=choice).content
        if not content.strip(b"\xef\xbb\xbf\r\n"):
            return pd.DataFrame()
        frame = pd.read_csv(
            io.BytesIO(content), keep_default_na=False, na_values=[""], float_precision="round_trip"
        )
        for column in frame.select_dtypes("str"):
            if frame[column].dropna().str.fullmatch(_TIME).all():
                frame[column] = pd.to_datetime(frame[column], utc=True, format="ISO8601")
        return frame


def _frame(rows: Rows) -> pd.DataFrame:
    import pandas as pd

    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    # A log is often indexed by its time.
    if isinstance(frame.index, pd.DatetimeIndex) and (frame.index.name or "time") not in frame:
        frame = frame.assign(**{str(frame.index.name or "time"): frame.index})
    return frame


def _batches(frame: pd.DataFrame) -> Iterator[list[dict[str, Any]]]:
    size = min(_ROWS_A_CALL, _CELLS_A_CALL // max(1, frame.shape[1]))
    for start in range(0, len(frame), size):
        some = frame.iloc[start : start + size]
        yield json.loads(some.to_json(orient="records", date_format="iso", double_precision=15))
