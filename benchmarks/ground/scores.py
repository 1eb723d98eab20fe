"""The default ground run, trained once at each of several cuts and replayed beyond it."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.ground import paper as ground_paper
from benchmarks.ground.drives import (
    CLASSES,
    CUTS,
    DELAY,
    SEALED,
    Drive,
    cases,
    labels_of,
    replayed,
    scored,
)
from workers.ground.arrays import Array
from workers.ground.report import Scores
from workers.ground.settings import Settings
from workers.ground.study.scores import changes

type Replay = dict[str, Array]  # each has an entry for each cycle predicted

SHORT_DRIVES, SHORT_PREDICTED, SHORT_APART = (100, 300), 300, 600  # cycles
# There are dozens of these drives, so the slow classifiers are left out.
SHORT_STUDY = Settings(models=["ordinal", "logistic", "svm", "lightgbm"])
_OWN = ("machine", "fused")
_RIVALS = {
    "recipe": "the paper's recipe",
    "study": "its tuned study",
    "commonest": "commonest class",
}


def measure() -> Iterator[Figure]:
    drives = list(cases())
    pooled = {str(drive): _pooled([_at_cut(drive, cut) for cut in CUTS]) for drive in drives}
    yield from _by_case(pooled, "all cuts", targets=True)
    sealed = {str(drive): _at_sealed_cut(drive) for drive in drives}
    yield from _by_case(sealed, "sealed cut", targets=False)
    whole = _pooled(list(pooled.values()))
    covers = [r[f"{method} covers"].mean() for r in pooled.values() for method in _OWN]
    sets = _sets(whole, "All cuts")
    yield sets._replace(value=f"{sets.value}; by case, {min(covers):.1%} to {max(covers):.1%}")
    yield _sets(_pooled(list(sealed.values())), "Sealed cuts")
    yield from _details(whole, [_at_cut(drive, cut) for drive in drives for cut in CUTS])
    for face in SHORT_DRIVES:
        yield _short_drives(drives, face)


def _replay(drive: Drive, start: int, end: int, settings: Settings) -> Replay:
    live, truth = drive.studied(settings, start).model, drive.labels[start:end]
    replay = {
        "truth": truth,
        "commonest": drive.commonest(start, end),
        "last_mapped": drive.labels[start - DELAY : end - DELAY],
        "unmapped": ~np.isin(truth, drive.labels[: start - DELAY + 1]),
    }
    for name, delay in (("machine", None), ("fused", DELAY)):
        answers = replayed(drive, live, start, end, delay)
        sets = [answer["likely"] for answer in answers]
        replay |= {
            name: labels_of(answers),
            f"{name} covers": np.array([CLASSES[k] in s for k, s in zip(truth, sets, strict=True)]),
            f"{name} size": np.array([len(each) for each in sets]),
            f"{name} unsure": np.array([answer["unsure"] for answer in answers]),
            "unfamiliar": np.array([answer["unfamiliar"] for answer in answers]),
        }
    return replay


@cache
def _at_cut(drive: Drive, percent: int) -> Replay:
    span = drive.cut(percent)
    return _replay(drive, *span, Settings()) | {"recipe": ground_paper.recipe(drive, *span)}


def _at_sealed_cut(drive: Drive) -> Replay:
    percent = SEALED[drive.direction]
    return _at_cut(drive, percent) | {"study": ground_paper.study(drive, *drive.cut(percent))}


def _pooled(replays: list[Replay]) -> Replay:
    return {name: np.concatenate([replay[name] for replay in replays]) for name in replays[0]}


def _rivals(replay: Replay) -> dict[str, str]:
    return {method: words for method, words in _RIVALS.items() if method in replay}


def _scores(replay: Replay, method: str) -> Scores:
    return scored(replay["truth"], replay[method])


def _by_case(replays: dict[str, Replay], cuts: str, targets: bool) -> Iterator[Figure]:
    """Each case, and then their mean: macro-F1 / kappa alone, and macro-F1 with mapping."""
    rivals = _rivals(next(iter(replays.values())))
    found = {
        method: np.array([[(s := _scores(r, method))["f1"], s["kappa"]] for r in replays.values()])
        for method in (*_OWN, "last_mapped", *rivals)
    }
    found = {method: np.vstack([each, each.mean(axis=0)]) for method, each in found.items()}
    for row, name in enumerate([*replays, "Mean"]):
        pairs = {method: "{:.3f} / {:.2f}".format(*each[row]) for method, each in found.items()}
        lead = found["machine"][row] - found["recipe"][row]
        fused, naive = found["fused"][row, 0], found["last_mapped"][row, 0]
        target = "the recipe's; the last mapped - 0.01"
        met = bool(lead[0] >= 0 and fused > naive - 0.01)
        if name == "Mean":
            target = "the recipe's + 0.05 / + 0.10; above the last mapped"
            met = bool(all(lead >= (0.05, 0.1)) and fused > naive)
        beside = [f"{words} {pairs[method]}" for method, words in rivals.items()]
        yield Figure(
            f"{name}, {cuts}",
            f"{pairs['machine']}; with mapping {fused:.3f}",
            "; ".join([*beside, f"last mapped class {naive:.3f}"]),
            target * targets,
            bool(met) if targets else None,
        )


def _sets(replay: Replay, name: str) -> Figure:
    covers = [replay[f"{method} covers"].mean() for method in _OWN]
    sizes = [replay[f"{method} size"].mean() for method in _OWN]
    return Figure(
        f"{name}: the 90 % set, alone and with mapping",
        "covers {:.1%} and {:.1%}".format(*covers),
        "mean size {:.2f} and {:.2f}, of 4 classes".format(*sizes),
        "85 to 95 %",
        all(0.85 <= each <= 0.95 for each in covers),
    )


def _details(whole: Replay, replays: list[Replay]) -> Iterator[Figure]:
    truth = whole["truth"]

    def recalls(method: str) -> str:
        groups = (truth == 2, truth == 3, whole["unmapped"])
        return " / ".join(f"{np.mean(whole[method][at] == truth[at]):.2f}" for at in groups)

    yield Figure(
        "Recall of IV / V / classes not mapped before the cut, alone",
        recalls("machine"),
        "; ".join(f"{words} {recalls(method)}" for method, words in _rivals(whole).items()),
    )
    flags = {
        "unsure, alone": (whole["machine unsure"], whole["machine"] == truth),
        "unsure, with mapping": (whole["fused unsure"], whole["fused"] == truth),
        "unfamiliar": (whole["unfamiliar"], whole["machine"] == truth),
    }
    others = ["-" if at.all() else f"{right[~at].mean():.2f}" for at, right in flags.values()]
    yield Figure(
        "Accuracy where an answer is marked, and the share marked",
        "; ".join(
            f"{n} {right[at].mean():.2f}, {at.mean():.0%}" for n, (at, right) in flags.items()
        ),
        f"the others: {'; '.join(others)}",
    )

    def turns(method: str) -> str:
        found = [
            changes(each["truth"], each[method], np.arange(len(each["truth"])) * 1.0, DELAY, "")
            for each in replays
        ]
        caught, total, false = np.sum([(f["caught"], f["total"], f["false"]) for f in found], 0)
        late = np.median([late for each in found for late in each["late"]])
        return f"{caught} of {total} caught, median {late:.0f} cycles late, {false:,} false"

    yield Figure(
        "Changes of ground, alone",
        turns("machine"),
        f"the paper's recipe {turns('recipe')}; last mapped class {turns('last_mapped')}",
    )


def _short_drives(drives: list[Drive], face: int) -> Figure:
    """Stretches from all along the drives, each taken as a drive of its own."""
    end = face + SHORT_PREDICTED
    stretches = [
        drive.stretch(start, start + end)
        for drive in drives
        for start in range(0, len(drive.labels) - end, SHORT_APART)
        if np.ptp(drive.labels[start : start + face - DELAY + 1])
    ]
    replay = _pooled([_replay(stretch, face, end, SHORT_STUDY) for stretch in stretches])
    name = f"{len(stretches)} drives of {face} cycles"
    f1 = {m: _scores(replay, m)["f1"] for m in ("machine", "fused", "commonest", "last_mapped")}
    sets = _sets(replay, name)
    return sets._replace(
        what=f"{name}: macro-F1 and the 90 % set, alone and with mapping",
        value="{machine:.3f} and {fused:.3f}; ".format(**f1) + f"{sets.value}; {sets.beside}",
        beside="commonest class {commonest:.3f}; last mapped class {last_mapped:.3f}".format(**f1),
    )


if __name__ == "__main__":
    show(measure())
