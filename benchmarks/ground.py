"""The default ground model on the yardstick, through the same calls that a site's requests make.

For each of six blocks, a study is run on everything up to 30 cycles before it, and its live model
is then fed the block.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.ground_drives import DELAY, DRIVES, Drive, replayed, tuned
from projects.progress import silent
from workers.ground import study
from workers.ground.arrays import Array
from workers.ground.blend import inputs
from workers.ground.choosing import choose
from workers.ground.readings import readings, with_indices
from workers.ground.scores import calibration, changes
from workers.ground.settings import Settings
from workers.ground.training import Trainer

# From the machine alone, and over repeating the class known 30 cycles behind the face.
TARGETS = {"hardrock": 0.68, "yinsong": 0.45}
MARGIN = 0.03


def measure() -> Iterator[Figure]:
    for load in DRIVES:
        yield from _yardstick(load())


def _yardstick(drive: Drive) -> Iterator[Figure]:
    alone, fused, rules = [], [], Counter[str]()
    for start, end in drive.blocks:
        plan = drive.plan(Settings(), start - DELAY)
        live, verdict, _ = study.fit(plan, choose(plan, tuned(plan)), silent)
        assert verdict is not None
        rules[verdict.rule] += 1
        alone.append(replayed(drive, live, start, end, None))
        fused.append(replayed(drive, live, start, end, DELAY))
    yield from _figures(drive, np.vstack(alone), np.vstack(fused), rules)


def _figures(drive: Drive, alone: Array, fused: Array, rules: Counter[str]) -> Iterator[Figure]:
    name, truth = drive.name, drive.labels[-len(alone) :]
    repeated = drive.labels[-len(alone) - DELAY : -DELAY]
    commonest = np.concatenate(
        [np.full(b - a, np.bincount(drive.labels[: a - DELAY]).argmax()) for a, b in drive.blocks]
    )
    machine, ruled = drive.f1(alone.argmax(axis=1)), drive.f1(fused.argmax(axis=1))
    yield Figure(
        f"{name}: macro-F1 forward, machine data alone",
        f"{machine:.3f}",
        f"the paper's recipe {drive.f1(_recipe(drive)):.3f}; commonest class "
        f"{drive.f1(commonest):.3f}",
        f"≥ {TARGETS[name]}",
        machine >= TARGETS[name],
    )
    target = drive.f1(repeated) + MARGIN
    yield Figure(
        f"{name}: macro-F1 forward, classes known {DELAY} cycles behind",
        f"{ruled:.3f} (validation chose the simple rule for {rules['last_mapped']} of 6 blocks)",
        f"repeating that class {drive.f1(repeated):.3f}",
        f"≥ {target:.3f}",
        ruled >= target,
    )
    checked = calibration(truth, fused)
    yield Figure(
        f"{name}: accuracy where sure, with those classes",
        f"{checked['accuracy_sure'] or 0:.2f}, on {1 - checked['unsure_share']:.0%} of cycles",
        f"{checked['accuracy_unsure'] or 0:.2f} where unsure; confidence is off by "
        f"{checked['error']:.2f}",
    )

    def turns(predicted: Array) -> str:
        found = changes(truth, predicted, np.arange(len(truth), dtype=float), DELAY, "cycle")
        return (
            f"{found['caught']} of {found['total']} caught, median "
            f"{found['median_late'] or 0:.0f} cycles late, {found['false']} false"
        )

    yield Figure(
        f"{name}: changes of ground, machine data alone",
        turns(alone.argmax(axis=1)),
        f"repeating the mapped class: {turns(repeated)}",
    )


def _recipe(drive: Drive) -> Array:
    """The paper's selection and SMOTE, and LightGBM as it comes, on one cycle at a time."""
    from lightgbm import LGBMClassifier

    predicted = []
    for start, end in drive.blocks:
        plan = drive.plan(Settings("paper"), start - DELAY)
        trainer = Trainer(plan, plan.whole, "lightgbm")
        model = LGBMClassifier(n_jobs=1, verbose=-1, random_state=0).fit(*trainer.rows[:2])
        grain = plan.samples.grain
        views = plan.whole.lens.features(with_indices(readings(drive.part(0, end), grain), grain))
        x = inputs(views[start:], trainer.channels, trainer.taken)
        predicted.append(trainer.seen[model.predict(x)])
    return np.concatenate(predicted)


if __name__ == "__main__":
    show(measure())
