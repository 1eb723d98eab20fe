"""Every task that a run can have. Forms, the API, the workers and serving all read this table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from projects.columns import Columns
from projects.errors import Refusal
from projects.models import Job, Run, Task
from projects.progress import Progress
from workers.ground import settings as ground
from workers.ground import wording as ground_wording
from workers.ml.settings import Setting, declared
from workers.torque import settings as torque
from workers.torque import wording as torque_wording


class Model(Protocol):
    """What a run leaves to answer predictions."""

    @property
    def columns(self) -> list[str]: ...
    def observe(self, columns: Columns) -> None: ...
    def fitted_bytes(self) -> bytes: ...
    def state_bytes(self) -> bytes: ...


@dataclass(frozen=True)
class Work:
    """Each returns its closing message, or None to go on later."""

    run: Callable[[Run, Progress], str | None]
    part: Callable[[Job, Progress], str | None] | None = None


@dataclass(frozen=True)
class Serving:
    # Takes a model's fitted bytes and its state.
    load: Callable[[bytes, bytes], Model]
    # Describes a file of knowledge, or refuses it.
    check_knowledge: Callable[[bytes], Mapping[str, Any]]
    knowledge_suffix: str
    # After a large import a model learns from this many boring rows, until its refit is done.
    rows_to_catch_up: int
    # The part of a file of knowledge that leaves its project unless the owner gives it whole.
    least_knowledge: Callable[[bytes], bytes] = bytes


@dataclass(frozen=True)
class TaskType:
    """`work` and `serving` import their code when called, so a process loads only what it uses."""

    settings: dict[str, Setting]
    work: Callable[[], Work]
    # None for a task that leaves no model.
    serving: Callable[[], Serving] | None = None
    # The task whose knowledge it can start from, if that is not its own.
    sources_of: str | None = None
    needs_rows: bool = True
    # One that neither ends soon nor gives way must not take a worker's spare place.
    lengthy: bool = False
    # The tunnel's tab that its runs are shown under.
    tab: str = "jobs"
    # Puts the message codes of a stored report into sentences.
    worded: Callable[[Mapping[str, Any]], dict[str, Any]] = dict


def _torque_work() -> Work:
    from workers.runs.torque import fit

    return Work(fit)


def _torque_study_work() -> Work:
    from workers.runs.torque import study

    return Work(study)


def _torque_serving() -> Serving:
    from workers.torque.live import LiveModel
    from workers.torque.transfer.knowledge import check, law_alone

    return Serving(LiveModel.load, check, "w0", rows_to_catch_up=2_000, least_knowledge=law_alone)


def _ground_work() -> Work:
    from workers.runs.ground import conduct, tune

    return Work(conduct, tune)


def _ground_serving() -> Serving:
    from workers.ground.live import LiveGround
    from workers.ground.transfer import check

    return Serving(LiveGround.load, check, "ground", rows_to_catch_up=100_000)


_TORQUE = declared(torque.Settings)

TASKS: dict[str, TaskType] = {
    Task.TORQUE: TaskType(
        _TORQUE, _torque_work, _torque_serving, tab="torque", worded=torque_wording.worded
    ),
    Task.GROUND: TaskType(
        declared(ground.Settings),
        _ground_work,
        _ground_serving,
        tab="ground",
        worded=ground_wording.worded,
    ),
    Task.TORQUE_STUDY: TaskType(
        {name: _TORQUE[name] for name in ("inputs", "batch_rows", "seed")},
        _torque_study_work,
        sources_of=Task.TORQUE,
        lengthy=True,
        tab="torque",
        worded=torque_wording.worded_study,
    ),
}


def choices(with_models: bool = False) -> list[tuple[str, str]]:
    chosen = (name for name, task in TASKS.items() if task.serving or not with_models)
    return [(str(name), Run.label_of(name)) for name in chosen]


def sources_of(task: str) -> str | None:
    """The task whose knowledge a run of this one can start from."""
    return TASKS[task].sources_of or (task if TASKS[task].serving else None)


def serving(task: str) -> Serving:
    if (found := TASKS[task].serving) is None:
        raise Refusal(f"A {Run.label_of(task).lower()} run leaves no model.")
    return found()


def complete(task: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The chosen settings, checked, with the defaults of the others."""
    settings = TASKS[task].settings
    for name, value in chosen.items():
        if name not in settings:
            raise Refusal(f"A {Run.label_of(task).lower()} run has no setting called {name}.")
        settings[name].check(name, value)
    return {name: chosen.get(name, setting.default) for name, setting in settings.items()}
