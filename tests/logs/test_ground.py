import numpy as np

from projects.ground import Ground
from tests.logs.rows import remove, stored


def names(ground, indices):
    return [ground.classes[index] if index >= 0 else None for index in indices]


def at(*chainages):
    return {"chainage": np.array(chainages, float)}


def test_spellings_merge_and_reversed_intervals_label_their_rows(tunnel, upload):
    table = "From,To,Class\n30,20,Ⅳ偏好\n20,10,Ⅲb\n10,0,IIIb\n40,30,IV\n50,60,II\n60,70,fault\n"
    report = upload(tunnel, table, kind="mapped").log.report
    ground = Ground(tunnel)
    assert ground.spellings == {"II": ["II"], "III": ["Ⅲb", "IIIb"], "IV": ["Ⅳ偏好", "IV"]}
    found = ground.mapped(at(-1, 0, 15, 25, 45, 60, 65, np.nan))
    assert names(ground, found) == [None, "III", "III", "IV", None, "II", None, None]
    assert any("“fault” is no class" in note for note in report["notes"])


def test_a_conflict_is_named_and_the_later_interval_holds(tunnel, upload):
    upload(tunnel, "From,To,Class\n0,20,III\n20,40,IV\n", kind="mapped")
    job = upload(tunnel, "From,To,Class\n5,10,V\n25,30,Ⅳ\n", kind="mapped")
    assert job.log.report["rows_in_conflict"] == 1
    assert job.log.report["notes"][-1] == (
        "III from chainage 0 to 20 overlaps V from chainage 5 to 10, which holds."
    )
    ground = Ground(tunnel)
    assert names(ground, ground.mapped(at(2, 7, 15))) == ["III", "V", "III"]


def test_runs_of_rings_include_both_ends(tunnel, upload):
    upload(tunnel, "From ring,To ring,Ground\n1,3,GI\n4,6,GV\n6,7,mixed\n", kind="mapped")
    ground = Ground(tunnel)
    found = ground.mapped({"ring": np.array([1.0, 3, 4, 7, 8])})
    assert names(ground, found) == ["rock", "rock", "soil", "mixed", None]
    assert [(one.end, two.start) for one, two in ground.conflicts()] == [(6, 6)]


def test_the_design_is_kept_apart_from_what_was_mapped(tunnel, upload):
    table = "From,To,Class\n0,100,II\n"
    upload(tunnel, table, kind="design")
    assert not Ground(tunnel).has("mapped")
    upload(tunnel, "From,To,Class\n0,10,IV\n", kind="mapped")
    ground = Ground(tunnel)
    assert names(ground, ground.design(at(5, 50))) == ["II", "II"]
    assert names(ground, ground.mapped(at(5, 50))) == ["IV", None]
    assert not list(ground.conflicts())


def test_an_interval_overrules_the_logs_column_until_it_is_removed(tunnel, upload, work):
    upload(tunnel, "Chainage,Torque,Rock class\n1,900,Ⅲ\n3,900,\n5,900,IIIa\n7,900,IV\n")
    labels = upload(tunnel, "From,To,Class\n4,6,V\n", kind="mapped").log
    ground = Ground(tunnel)
    assert names(ground, ground.mapped(stored(tunnel))) == ["III", None, "V", "IV"]
    remove(labels, work)
    ground = Ground(tunnel)
    assert names(ground, ground.mapped(stored(tunnel))) == ["III", None, "III", "IV"]


def test_a_removed_log_takes_its_classes_along(tunnel, upload, work):
    upload(tunnel, "Time,Torque,Ground\n2024-03-15 10:00,900,III\n")
    remove(upload(tunnel, "Time,Torque,Ground\n2024-03-16 10:00,900,clay\n").log, work)
    tunnel.refresh_from_db()
    assert (Ground(tunnel).scheme, Ground(tunnel).classes) == ("rock-class", ["III"])
