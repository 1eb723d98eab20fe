import pytest

from projects.errors import Refusal
from projects.reading.options import Question, parse_mapping
from tests.reading.files import as_csv, look, read


def log(**columns):
    return table(columns)


def table(columns, rows=30):
    return as_csv([list(columns), *[list(columns.values())] * rows])


@pytest.mark.parametrize(
    ("header", "written", "name", "stored"),
    [
        ("Cutterhead torque", 1500, "torque", 1500),
        ("CH.Torque", 1500, "torque", 1500),
        ("cutter_torque_knm", 1500, "torque", 1500),
        ("Cutting wheel torque actual [MNm]", 1.5, "torque", 1500),
        ("Drehmoment Schneidrad [MNm]", 1.5, "torque", 1500),
        ("Main drive torque (Nm)", 1_500_000, "torque", 1500),
        ("[22]刀盘扭矩(kN.m)", 1500, "torque", 1500),
        ("カッタトルク（kN・m）", 1500, "torque", 1500),
        ("Total thrust (tf)", 1000, "thrust", 9806.65),
        ("Thrust force [kips]", 1000, "thrust", pytest.approx(4448.2216)),
        ("Advance rate (m/h)", 3, "advance_speed", 50),
        ("Vortriebsgeschwindigkeit [mm/min]", 50, "advance_speed", 50),
        ("推进速度(cm/min)", 5, "advance_speed", 50),
        ("Penetration (mm/U)", 8, "penetration", 8),
        ("Earth pressure 1 (kPa)", 150, "chamber_pressure", 1.5),
        ("Chainage (ft)", 1000, "chainage", 304.8),
    ],
)
def test_a_channel_is_known_by_its_name_and_converted(header, written, name, stored):
    assert read(table({"Ring": 1, header: written}))[name][0] == stored


@pytest.mark.parametrize(
    "header",
    [
        "Screw conveyor torque",
        "Erector torque",
        "Motor 3 torque",
        "Torque 2",
        "Torque set point",
        "Torque limit",
        "Max torque",
        "Torque (screw)",
        "Torque [%]",
        "Torque index",
        "Torque ratio",
        "Drehmoment Förderschnecke",
        "螺旋机扭矩",
        "主驱动电机1扭矩",
        "刀盘扭矩设定",
        "スクリュートルク",
    ],
)
def test_nothing_else_passes_for_the_cutterheads_torque(header):
    result = read(table({"Ring": 1, header: 80}))
    assert "torque" not in result.columns
    assert result[result.mapping[header]["name"]][0] == 80


def test_a_group_above_the_header_tells_two_torques_apart():
    content = (
        "Ring,Screw conveyor,,Cutterhead,\n,Torque,Speed,Torque,Speed\n" + "1,30,9,1500,2\n" * 9
    )
    result = read(content)
    assert (result["torque"][0], result["screw_torque"][0], result["rpm"][0]) == (1500, 30, 2)


@pytest.mark.parametrize(
    ("content", "options", "doubt"),
    [
        (log(Torque=1.5, Thrust=9000, RPM=3), {}, "as if it were in MN·m"),
        (log(Torque=1_500_000, Thrust=9000), {}, "which no TBM does"),
        (log(Torque=9000, Thrust=9000), {"max_torque": 3000}, "this machine's 3,000"),
        (table({"Ring": 1, "Torque (kN/xyz)": 1500}), {}, "unit “kN/xyz”"),
        ("Torque,Torque\n1500,30\n", {}, "Two columns"),
    ],
    ids=range(5),
)
def test_a_doubtful_load_is_questioned(content, options, doubt):
    with pytest.raises(Question, match=doubt):
        read(content, **options)


def test_confirmed_values_are_taken():
    mapping = {"Torque": {"channel": "torque", "confirmed": True}}
    assert read(log(Torque=1.5, Thrust=9000, RPM=3), mapping)["torque"][0] == 1.5


def test_a_set_point_in_per_cent_is_not_taken_for_rpm():
    result = read(log(刀盘速度设置=70, 刀盘转速=7))
    assert {name: result[name][0] for name in result.columns} == {"刀盘速度设置": 70, "rpm": 7}


def test_an_impossible_speed_gives_way_to_a_possible_one():
    result = read(log(刀盘转速=700, 刀盘速度=4, 推进速度=40, 贯入度=10))
    assert (result["rpm"][0], result["刀盘转速"][0], result["penetration"][0]) == (4, 700, 10)
    assert "700 rpm" in result.notes[0]


def test_a_penetration_in_metres_is_not_taken_for_millimetres():
    result = read(log(rpm=4, advance_speed=40, Penetration=0.01))
    assert "penetration" not in result.columns
    assert "far from advance speed over rpm" in result.notes[0]


def test_a_mapping_names_bare_tags_and_ranks_them_in_its_own_order():
    mapping = {"7002": "chamber_pressure", "7001": "chamber_pressure", "7004": "ignore"}
    result = read(table({"7001": 1.5, "7002": 2.5, "7003": 3.5, "7004": 4.5}), mapping)
    firsts = {name: values[0] for name, values in result.columns.items()}
    assert firsts == {"chamber_pressure": 2.5, "chamber_pressure_2": 1.5, "7003": 3.5}


def test_a_saved_unit_holds_for_its_header_and_no_other():
    saved = read(log(Torque=1.5), {"Torque": {"channel": "torque", "unit": "MN*m"}}).mapping
    assert read(log(Torque=1.6), saved=saved)["torque"][0] == 1600
    assert read(table({"Torque [kNm]": 1700}), saved=saved)["torque"][0] == 1700
    assert read(log(torque=1800), saved=saved)["torque"][0] == 1800


def test_stored_names_come_back_as_themselves():
    columns = {
        "chainage": 1,
        "chainage_3": 3,
        "chainage_2": 2,
        "torque_index_2": 5,
        "torque_index": 4,
    }
    assert {name: v[0] for name, v in read(table(columns)).columns.items()} == columns


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ([], "JSON object"),
        ({"A": "torq"}, "unknown channel"),
        ({"A": {"channel": "torque", "unit": "bar"}}, "does not convert"),
        ({"A": {"channel": "torque", "units": "MNm"}}, "unknown key"),
        ({"A\0": "torque"}, "not text"),
    ],
)
def test_a_faulty_mapping_is_refused(mapping, cause):
    with pytest.raises(Refusal, match=cause):
        parse_mapping(mapping)


def test_a_mapping_for_another_file_is_refused():
    with pytest.raises(Refusal, match="None of the mapping's columns"):
        read(log(Ring=1, Torque=1500), {"Drehmoment": "torque"})


def test_the_preview_shows_what_was_understood():
    torque, remark = look(table({"Torque [MNm]": 1.5, "Remark": "wet"}))["columns"]
    assert (torque["channel"], torque["unit"], torque["samples"]) == ("torque", "MNm", ["1.5"])
    assert "Converted from MNm to kN·m" in torque["note"]
    assert remark["name"] is None
