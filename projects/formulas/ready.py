"""Formulas that most sites want, offered where a tunnel has what they need."""

import math

from projects.drive.indices import Specification
from projects.formulas.columns import Formulas
from projects.models import Formula, Tunnel

_READY = (
    ("Excavated flow", "[flow_out] - [flow_in]", "m³/h"),
    ("Excavated over theoretical", "[flow_out] - [flow_in] - area * [advance_speed]", "m³/h"),
    ("Grout against the annulus", "[grout_volume] / (annulus * ring_length)", "%"),
    ("Torque ratio", "torque_ratio", ""),
)


def offered(tunnel: Tunnel) -> list[Formula]:
    """Not saved."""
    formulas, machine = Formulas(tunnel), Specification.of(tunnel.machine)
    ready = [
        Formula(tunnel=tunnel, name=name, expression=expression, unit=unit)
        for name, expression, unit in _READY
        if tunnel.row_count and not tunnel.column_called(name)
    ]
    formulas.typed = {each.name: each for each in ready}
    rated = not math.isnan(machine.diameter + machine.cutter_radius + machine.idle_torque)
    return [
        each
        for each in ready
        if not formulas.fault(each.name) and (rated or each.expression != "torque_ratio")
    ]
