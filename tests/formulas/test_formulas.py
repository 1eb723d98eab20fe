import random

import numpy as np
import pytest

from projects import changes
from projects.formulas import ready
from projects.formulas.columns import Formulas
from projects.logs import pieces
from projects.models import Formula
from projects.reports import explorer, outline
from tests.alerts.test_episodes import steady
from tests.api.calls import table
from tests.logs.rows import text_of

READINGS = {"flow_in": 900, "flow_out": 970, "rpm": 2, "pitch": 30, "grout_volume": 5, "a[1]": 7}


@pytest.fixture
def add(tunnel, project, upload, api, owner):
    tunnel.machine = project.machines.create(name="M", diameter=7, cutters=50)
    tunnel.ring_length, tunnel.lining_diameter = 1.5, 6.7
    tunnel.save()
    upload(tunnel, text_of(steady(200, **READINGS)))
    client = api(owner)

    def post(expression, unit="", name="x"):
        typed = {"name": name, "expression": expression, "unit": unit}
        return client.post(f"/api/v1/tunnels/{tunnel.pk}/formulas/", typed)

    post.client = client
    post.get = lambda path: table(client.get(f"/api/v1/tunnels/{tunnel.pk}/{path}"))
    return post


def test_a_formula_is_a_column_in_the_unit_that_it_should_have(add):
    area = np.pi * 3.5**2
    cases = [
        ("[flow_out] - [flow_in]", "", 70, "m³/h"),
        ("[Slurry flow out] − [FLOW_IN]", "l/min", 70_000 / 60, "l/min"),
        ("[flow_out] - [flow_in] - area * [advance_speed]", "", 70 - area * 1.8, "m³/h"),
        (
            "[grout_volume] / (annulus * ring_length)",
            "%",
            500 / (area - np.pi * 3.35**2) / 1.5,
            "%",
        ),
        ("100 * [flow_out] / [flow_in]", "%", 9700 / 90, "%"),
        ("[thrust] / 1000", "MN", 9, "MN"),
        ("[thrust] / 1000", "", 9, ""),
        ("([flow_in] + [flow_out]) / 2", "", 935, "m³/h"),
        ("[torque] * [rpm] * 2 * pi / 60", "kW", 4000 * np.pi / 60, "kW"),
        ("[thrust] / cutters", "", 180, "kN"),
        ("[thrust] ^ 2 / [torque]", "", 81_000, "kN²/(kN·m)"),
        ("[torque] * [rpm] * 2 * pi", "kW", 4000 * np.pi / 60, "kW"),
        ("sin([pitch]) + [a[1]]", "", 7.5, ""),
        ("where([thrust] > 5000, max([rpm], 3), 0)", "", 3, "rpm"),
        ("fpi", "", 9000 / 50 / 15, "kN/cutter per mm/rev"),
        ("[x0] * 2", "", 140, "m³/h"),
    ]
    for n, (expression, unit, _, shown) in enumerate(cases):
        answer = add(expression, unit, f"x{n}")
        assert (answer.status_code, answer.json().get("unit")) == (201, shown), answer.json()
    rows = add.get("rows.csv")
    assert [rows[f"x{n}"][0] for n in range(len(cases))] == pytest.approx([c[2] for c in cases])
    assert add.get("rings.csv?column=x0").select("x0_mean", "x0_min", "x0_max").row(1) == (70,) * 3


def test_a_fault_is_named(add):
    for expression, unit, words in [
        ("[torque] + [thrust]", "", "units do not agree"),
        ("[flow_out] - [flow_in]", "kN", "cannot be turned into kN"),
        ("[thrust] * 2", "MN", "second formula"),
        ("[flow] * 2", "", "no column called flow"),
        ("torque * 2", "", "square brackets"),
        ("[x] + 1", "", "cannot use itself: x → x"),
        ("__import__('os').system('id')", "", "cannot be read"),
        ("[torque].real", "", "may use"),
        ("[torque] # 2", "", "cannot be read"),
        ("[torque] * 1,5", "", "with a point"),
        ("9 ^ 9 ^ 9 ^ 9", "", "no value"),
        ("[torque] ^ [rpm]", "", "plain number"),
        ("max_torque - [torque]", "", "maximum torque"),
        ("-" * 400 + "1", "", "parts"),
    ]:
        answer = add(expression, unit)
        assert (answer.status_code, words in answer.json()["detail"]) == (400, True), expression
    assert "already a column" in add("1", name="Torque").json()["detail"]


def test_no_change_makes_a_cycle_or_strands_a_formula(add):
    first = f"/api/v1/formulas/{add('[thrust]', name='a').json()['id']}/"
    add("[a] + [thrust]", name="b")
    for change, words in [
        ({"expression": "[b]"}, "a → b → a"),
        ({"name": "c"}, "b uses a"),
        ({"expression": "[rpm]", "unit": ""}, "would break the formula b"),
    ]:
        assert words in add.client.patch(first, change).json()["detail"]
    assert "b uses a" in add.client.delete(first).json()["detail"]
    assert add.client.patch(first, {"expression": "[thrust] * 3"}).status_code == 200
    assert add.get("rows.csv?column=b")["b"][0] == 36_000


def test_a_formula_is_never_an_input_for_torque(logged, owner, finished):
    changes.add(Formula(tunnel=logged, name="echo", expression="[torque] * 1.1"), owner)
    assert "echo" not in str(finished(logged).result.report)


def test_ready_ones_are_offered_where_they_can_work(add, tunnel):
    tunnel.refresh_from_db()
    assert [each.name.split()[0] for each in ready.offered(tunnel)] == ["Excavated"] * 2 + ["Grout"]


def test_fuzzed_text_gives_a_column_or_a_clear_error(add, tunnel):
    words = [
        *("[torque]", "[thrust]", "[rpm]", "[pitch]", "[a[1]]", "[time]", "[x]", "[", "]", "area"),
        *("0", "2", "0.5", "1e99", "1e999", "9" * 400, "1j", "True", "None", "_0", "fpi", "pi"),
        *"+-*/^<>()(),,.%'\\\0é²",
        *("max(", "sqrt(", "where(", "log(", "exp(", "abs(", "lambda:", " if ", " and ", "==", " "),
    ]
    chance, rows, made = random.Random(0), steady(50, **READINGS), 0

    def sound(depth):
        if depth == 0 or chance.random() < 0.2:
            return chance.choice(words[:6] + words[9:14])
        form = chance.choice([f"({{}} {op} {{}})" for op in "+-*/^<"] + ["min({},{})", "sqrt({})"])
        return form.format(sound(depth - 1), sound(depth - 1))

    tunnel.refresh_from_db()
    for n in range(3000):
        text = sound(4) if n % 2 else "".join(chance.choices(words, k=chance.randint(1, 9)))
        formulas, unit = Formulas(tunnel), chance.choice(["", "", "kN", "%", "ppm"])
        formulas.typed = {"x": Formula(name="x", expression=text, unit=unit)}
        tunnel.formula_units = {"x": unit}
        if fault := formulas.fault("x"):
            assert fault.endswith(".")
            continue
        values = formulas.computed(rows, ["x"])["x"]
        assert values.shape == (50,)
        assert not np.isinf(values).any()
        made += 1
    assert made > 200


def test_a_new_formula_is_outlined_in_turns(tunnel, upload, owner, sweep, monkeypatch):
    monkeypatch.setattr(pieces, "MAX_ROWS_A_CHUNK", 1000)
    monkeypatch.setattr("projects.formulas.columns._CELLS", 4000)
    monkeypatch.setattr("workers.jobs.upkeep._SECONDS_A_TURN", 0)
    upload(tunnel, text_of(steady(12_000, thrust=9000 + 500 * np.sin(np.arange(12_000) / 300))))
    sweep()
    formula = Formula(tunnel=tunnel, name="x", expression="[thrust] * 2")
    for change, times in [
        (changes.add, 2),
        (lambda *a: changes.change(*a, expression="[thrust]"), 1),
    ]:
        change(formula, owner)
        for _ in range(2):
            tunnel.refresh_from_db()
            view = explorer.view(tunnel, ["thrust", "x"])
            assert view.high["x"] == pytest.approx(times * view.high["thrust"])
            sweep()
        assert outline.load(tunnel, tunnel.summary, ["x"]).rows.sum() == 12_000
