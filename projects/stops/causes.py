"""A project's tree of causes, and the place in it for a shift sheet's own words."""

import re
from typing import NamedTuple

from projects.models import Cause, Project

CountsAs = Cause.CountsAs
MOST_CAUSES = 500


class Standard(NamedTuple):
    name: str
    counts_as: str
    # Found in a sheet's words, in lower case.
    pattern: str = "(?!)"


# By code. A sheet's words go under the first that they match, read from the bottom up.
STANDARD = {
    "ring_building": Standard(
        "Ring building", CountsAs.ROUTINE, r"ring.?(build|erect|bau)|segment erect|^erection|拼装"
    ),
    "regripping": Standard("Regripping", CountsAs.ROUTINE, r"re.?grip|umsetzen|换步"),
    "ground": Standard(
        "Ground and support",
        CountsAs.DELAY,
        r"ground|geolog|support|bolt|shotcrete|mesh|collapse|inflow|ingress|probe|sicherung|支护|地质",
    ),
    "supply": Standard(
        "Muck and supply",
        CountsAs.DELAY,
        r"muck|suppl|train|loco|extension|extend|wait|deliver|logisti|separation|stp|warten|出渣|延伸|等",
    ),
    "survey": Standard("Survey", CountsAs.DELAY, r"survey|guidance|vermess|测量|换站"),
    "maintenance": Standard(
        "Maintenance", CountsAs.MACHINE, r"mainten|servic|greas|clean|wartung|保养|维保"
    ),
    "cutters": Standard(
        "Cutters",
        CountsAs.MACHINE,
        r"cutters?\b|discs?\b|tools?\b|intervention|werkzeug|mei(ss|ß)el|刀具|换刀",
    ),
    "breakdown": Standard(
        "Breakdown",
        CountsAs.MACHINE,
        r"break.?down|broken|fail|fault|repair|leak|trip|störung|defekt|故障",
    ),
    "outside": Standard(
        "Outside causes",
        CountsAs.DELAY,
        r"power (cut|outage)|grid|weather|strike|client|permit|stromausfall|停电",
    ),
    "rest": Standard(
        "Planned rest",
        CountsAs.PLANNED,
        r"holiday|weekend|planned rest|no shift|day off|feiertag|放假",
    ),
    "unexplained": Standard(
        "Not explained", CountsAs.DELAY, r"unknown|unexplained|unbekannt|^\?+$"
    ),
}
# These are given without anyone's word, so a project cannot do without them.
AUTOMATIC = ("ring_building", "regripping", "rest", "unexplained")


def add_standard(project: Project) -> None:
    Cause.objects.bulk_create(
        Cause(project=project, code=code, name=each.name, counts_as=each.counts_as)
        for code, each in STANDARD.items()
    )


class Tree:
    def __init__(self, project_id: int) -> None:
        self._project_id = project_id
        # Entries keep a cause that has been removed, for as long as it can be restored.
        self.by_id = Cause.with_removed.filter(project=project_id).in_bulk()
        self.present = [cause for cause in self.by_id.values() if cause.deleted_at is None]
        self.by_code = {cause.code: cause for cause in self.present if cause.code}

    def top(self, cause: Cause) -> Cause:
        return self.by_id[cause.parent_id] if cause.parent_id else cause

    def in_order(self) -> list[Cause]:
        """Each main cause, followed by those under it."""
        return sorted(self.present, key=lambda c: (self.top(c).pk, bool(c.parent_id), c.name))

    def named(self, words: str) -> Cause:
        """The cause of that name, which is added if it is new and there is room."""
        name, spelt = " ".join(words.split())[:100], words.casefold()
        for cause in self.present:
            if cause.name.lower() == name.lower():
                return cause
        codes = [code for code, each in STANDARD.items() if re.search(each.pattern, spelt)]
        parent = next((self.by_code[code] for code in codes[::-1] if code in self.by_code), None)
        parent = parent and self.top(parent)
        if len(self.present) >= MOST_CAUSES:
            return parent or self.by_code["unexplained"]
        counts_as = parent.counts_as if parent else CountsAs.DELAY
        cause = Cause.objects.create(
            project_id=self._project_id, name=name, parent=parent, counts_as=counts_as
        )
        self.present.append(cause)
        self.by_id[cause.pk] = cause
        return cause
