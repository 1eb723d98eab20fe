"""The public drives as a run receives them: columns under stored names, and their kinds."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from benchmarks.data import DATA
from projects.columns import Columns, length, take
from projects.drive.boring import boring

HARDROCK_KINDS = {
    "日期": "time",
    "time_str": "time",
    "环号": "ring",
    "导向盾首里程": "chainage",
    "刀盘转速": "rpm",
    "刀盘扭矩": "torque",
    "刀盘给定转速": "rpm_setpoint",
    "刀盘贯入度": "penetration",
    "总推力": "thrust",
    "推进速度(nn/M)": "advance_speed",
    "推进位移": "stroke",
    "推进给定速度": "advance_setpoint",
    "撑紧压力": "gripper_pressure",
}
SHIELD_KINDS = {
    "Thrust.Spd": "advance_speed",
    "Thrust.Force": "thrust",
    "CH.Spd": "rpm",
    "CH.Torque": "torque",
    "CH.Tot.ContactForce": "contact_force",
    "Ring.No": "ring",
}
YINSONG_KINDS = {
    "Total T": "torque",
    "Total F": "thrust",
    "RPM": "rpm",
    "Pr": "advance_speed",
    "p": "penetration",
    "Chainage": "chainage",
}
CYCLE_KINDS = {"col12": "rpm", "col13": "torque", "col16": "thrust", "col17": "advance_speed"}


@dataclass(frozen=True)
class Series:
    columns: Columns
    kinds: dict[str, str]

    def __len__(self) -> int:
        return length(self.columns)

    def __getitem__(self, rows: slice) -> Series:
        return Series(take(self.columns, rows), self.kinds)

    def boring(self) -> Series:
        return Series(take(self.columns, boring(self.columns)), self.kinds)


def _series(frame: pl.DataFrame, kind_of: dict[str, str]) -> Series:
    columns: Columns = {}
    kinds: dict[str, str] = {}
    for header in frame.columns:
        name, values = header, frame[header]
        if kind := kind_of.get(header):
            count = list(kinds.values()).count(kind)
            name = f"{kind}_{count + 1}" if count else kind
            kinds[name] = kind
        if kind == "time":
            values = values.str.replace_all("/", "-").str.to_datetime("%Y-%m-%d %H:%M:%S")
            values = values.dt.epoch("s")
        columns[name] = np.array(values.cast(pl.Float64, strict=False).to_numpy())
    return Series(columns, kinds)


@cache
def slurry() -> Series:
    """A slurry shield at 5 s."""
    mapping = json.loads((DATA / "slurry" / "mapping.json").read_text())
    with zipfile.ZipFile(DATA / "slurry" / "rings-635-855.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".csv"))
        rings = [pl.read_csv(archive.read(name), infer_schema=False) for name in names]
    frame = pl.concat(rings, how="diagonal")
    series = _series(frame, {tag: entry["channel"] for tag, entry in mapping.items()})
    series.columns["torque"] *= 1000  # logged in MN·m
    return series


@cache
def hardrock(machine: str = "a") -> Series:
    """Boring cycles of a gripper TBM, days to months apart: machine a at 1 s, b at 5 s."""
    files = sorted((DATA / "hardrock" / f"machine-{machine}").glob("*.csv"))
    frame = pl.concat(pl.read_csv(file, infer_schema=False) for file in files)
    return _series(frame, HARDROCK_KINDS)


@cache
def shield(name: str) -> Series:
    """A large shield, smoothed and without times: `haitai` or `project-14`."""
    return _series(pl.read_csv(DATA / "shields" / f"{name}.csv", infer_schema=False), SHIELD_KINDS)


@cache
def yinsong() -> Series:
    """One row per cycle, with many columns that are computed from torque."""
    files = sorted((DATA / "yinsong").glob("*_eigStable.csv"))
    frame = pl.concat(pl.read_csv(file, infer_schema=False) for file in files)
    return _series(frame.sort(pl.col("Chainage").cast(pl.Float64), descending=True), YINSONG_KINDS)


@cache
def hardrock_cycles() -> Series:
    """One row per cycle of the first gripper TBM's drive. Its columns are unnamed."""
    frame = pl.read_csv(DATA / "hardrock" / "labelled-cycles.csv", infer_schema=False)
    return _series(frame.head(5709).drop("name", "targets"), CYCLE_KINDS)


SERIES: dict[str, Callable[[], Series]] = {
    "slurry": slurry,
    "hardrock a": hardrock,
    "hardrock b": lambda: hardrock("b"),
    "shield haitai": lambda: shield("haitai"),
    "shield project-14": lambda: shield("project-14"),
    "yinsong cycles": yinsong,
    "hardrock cycles": hardrock_cycles,
}
