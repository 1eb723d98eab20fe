"""A tunnel's rows.csv imports again to the very same rows."""

import numpy as np
import pytest

from benchmarks.data import DATA
from tests.logs.rows import stored
from tests.reading.files import as_csv, assert_same, sample

HEADERS = ["Zeit", "Ring", "Station", "Torque", "Thrust", "RPM", "=Öl", "Earth pressure 1"]
HEADERS += ["Earth pressure 2", "Chainage 0 counter", "Rock class", "Roll", "ID"]
MAPPING = {"Torque": {"channel": "torque", "unit": "MN*m"}, "Roll": {"channel": None}}
LOG = as_csv(
    [HEADERS]
    + [
        [f"{time}.25", ring, at, torque / 1000, *rest, 1 / 3, "", 7, "Ⅲb" * (ring % 2), 1e-7, 9]
        for time, ring, at, torque, *rest in sample()
    ]
)


@pytest.fixture
def exported(api, owner):
    def rows_csv(tunnel):
        response = api(owner).get(f"/api/v1/tunnels/{tunnel.pk}/rows.csv?state=true")
        return b"".join(response.streaming_content)

    return rows_csv


def assert_comes_back(source, content, upload):
    before = stored(source)
    copy = source.project.tunnels.create(name="Copy", time_zone="America/Denver")
    job = upload(copy, content)
    assert job.status == "succeeded", job.message
    assert_same(stored(copy), before)
    assert (copy.order, copy.ground_spellings) == (source.order, source.ground_spellings)
    report = upload(source, content).log.report
    assert (report["rows_kept"], report["rows_in_conflict"]) == (0, 0)
    assert_same(stored(source), before)


def test_an_export_imports_to_the_same_rows_anywhere(project, upload, exported):
    tunnel = project.tunnels.create(name="Alpine", time_zone="Europe/Berlin")
    upload(tunnel, LOG, mapping=MAPPING)
    assert np.nanmin(stored(tunnel)["torque"]) == 1400.5
    assert_comes_back(tunnel, exported(tunnel), upload)


@pytest.mark.skipif(not DATA.is_dir(), reason="The public drives are absent.")
@pytest.mark.parametrize(
    "name",
    [
        "exports/plc-321-columns.csv",
        "exports/ring-report-gbk.csv",
        "exports/strokes-synthetic.xlsx",
        "exports/title-row-decimal-comma.csv",
        "yinsong/d02_eigStable.csv",
    ],
)
def test_so_does_the_export_of_a_real_log(tunnel, upload, exported, name):
    upload(tunnel, (DATA / name).read_bytes())
    assert_comes_back(tunnel, exported(tunnel), upload)
