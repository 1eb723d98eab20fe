from dataclasses import dataclass

import pytest

from projects.errors import Refusal
from workers.ml import packing
from workers.ml.packing import pack, storable, unpack


@pytest.fixture
def forget_classes(monkeypatch):
    def forget():
        monkeypatch.setattr(packing, "_CLASSES", {})
        monkeypatch.setattr(packing, "_LAYOUTS", {})

    forget()
    return forget


def test_a_blob_outlives_the_renaming_of_its_class_and_fields(forget_classes):
    @storable("Gauge")
    @dataclass
    class Gauge:
        bar: float
        name: str

    blob = pack([Gauge(2.5, "crown")])
    forget_classes()

    @storable("Gauge", pressure="bar")
    @dataclass
    class Sensor:
        name: str
        pressure: float

    assert unpack(blob) == [Sensor("crown", 2.5)]
    assert b'"bar": 2.5' in pack(Sensor("crown", 2.5))


def test_two_classes_cannot_share_a_tag(forget_classes):
    storable("Gauge")(dataclass(type("One", (), {})))
    with pytest.raises(TypeError, match="Gauge"):
        storable("Gauge")(dataclass(type("Other", (), {})))


def test_a_blob_of_a_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(packing, "FORMAT", packing.FORMAT + 1)
        blob = pack({"torque": 1})
    with pytest.raises(Refusal, match="Upgrade Cutterhead"):
        unpack(blob)
