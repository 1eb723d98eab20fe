import io

import pytest

from projects.errors import Refusal
from projects.reading.sheets.limits import read_limits, read_tags


def typed(table):
    return lambda: io.BytesIO(table.replace("|", "\n").encode() + b"\n"), "table.csv"


@pytest.mark.parametrize(
    ("table", "fields", "unit"),
    [
        ("Parameter;Min.;Max.|x;3,0;4,2", {"below": 3, "above": 4.2, "level": "red"}, ""),
        ("Tag,LoLo,Lo,Hi,HiHi|x,2,3,4,5", {"below": 3, "above": 4, "level": "amber"}, ""),
        ("Channel,Amber,Rings|x,3.0-4.2,10-20", {"below": 3, "above": 4.2, "last_ring": 20}, ""),
        ("No.,Channel,Red,Action|1,x,±50,Call", {"below": -50, "above": 50}, ""),
        (
            "Channel,Min,Max,Min duration|x,n/a,420 kPa,2 min",
            {"below": None, "seconds": 120},
            "kPa",
        ),
        ("Channel,Max,Min duration|Face pressure [kPa],420,30", {"seconds": 30}, "kPa"),
        ("Channel,Max,From chainage [km]|x,4,1.2", {"from_chainage": 1200}, ""),
    ],
)
def test_a_limit_as_people_type_it(table, fields, unit):
    _, found, units = next(read_limits(*typed(table)))
    assert ({name: found[name] for name in fields}, units["above"]) == (fields, unit)


@pytest.mark.parametrize(
    "table", ["Channel,Red|x,4000", "Channel,Max,Duration|x,4,00:30", "Channel,Min,Max|x,#REF!,4"]
)
def test_a_limit_that_is_in_doubt_is_refused(table):
    with pytest.raises(Refusal, match="Line 2"):
        list(read_limits(*typed(table)))


@pytest.mark.parametrize("headers", ["Tag No.,Tag description,UOM", "Name,Description,Unit"])
def test_a_tag_list_under_other_headers(headers):
    assert read_tags(*typed(f"{headers}|PT1,Crown,bar")) == {
        "PT1": {"label": "Crown", "unit": "bar"}
    }
