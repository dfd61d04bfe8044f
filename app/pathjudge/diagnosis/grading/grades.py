"""Store grades with their history, and settle what several of them add up to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import TypeVar

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from pathjudge.db.tables import Grade, Item, User
from pathjudge.db.types import now
from pathjudge.scale import Level, Mark
from pathjudge.text import group_key

T = TypeVar("T")


@dataclass(frozen=True)
class GradeEntry:
    """What one pathologist says of one answer."""

    grade: Mark
    comment: str = ""
    reference_looks_wrong: bool = False


@dataclass
class Grading:
    """The current grades of one answer."""

    marks: dict[str, Mark] = field(default_factory=dict)
    """By grader, before adjudication."""
    adjudications: dict[str, Mark] = field(default_factory=dict)
    reference_looks_wrong: bool = False

    @property
    def levels(self) -> dict[str, Level]:
        """The grades of those who could assess it, before adjudication."""
        return _levels(self.marks)

    @property
    def level(self) -> Level | None:
        """The adjudicated grade, else the majority's, else None."""
        return _majority(self._deciding())

    @property
    def is_correct(self) -> bool | None:
        """The same on the 0/1 scale, where `partial` and `incorrect` agree."""
        return _majority(level is Level.CORRECT for level in self._deciding())

    @property
    def cannot_assess(self) -> bool:
        return bool(self.marks or self.adjudications) and not self._deciding()

    @property
    def is_disputed(self) -> bool:
        return len(set(self.levels.values())) > 1

    def _deciding(self) -> list[Level]:
        return list((_levels(self.adjudications) or self.levels).values())


def gradings(session: Session, *which: ColumnElement[bool]) -> dict[str, Grading]:
    """Of the chosen items, by their key. Choose within one dataset."""
    found: dict[str, Grading] = defaultdict(Grading)
    for key, grader, adjudication, grade, flagged in session.execute(
        select(Item.key, Grade.grader, Grade.adjudication, Grade.grade, Grade.reference_looks_wrong)
        .join_from(Item, Grade)
        .where(Grade.replaced_at.is_(None), *which)
    ):
        grading = found[key]
        (grading.adjudications if adjudication else grading.marks)[grader] = Mark(grade)
        grading.reference_looks_wrong |= flagged
    return dict(found)


def set_grade(
    session: Session,
    item_id: str,
    grader: str,
    entry: GradeEntry | None,
    *,
    source: str,
    adjudication: bool = False,
) -> bool:
    """Give, change or (with None) withdraw a grade. False if that changes nothing."""
    # The lock turns a double submit into one grade and one repeat.
    session.execute(select(Item.id).filter_by(id=item_id).with_for_update(key_share=True))
    whose = {"item_id": item_id, "grader": grader, "adjudication": adjudication}
    old = session.scalar(select(Grade).filter_by(**whose, replaced_at=None))
    stored = old and GradeEntry(Mark(old.grade), old.comment, old.reference_looks_wrong)
    if entry == stored:
        return False
    if old:
        session.execute(update(Grade).filter_by(id=old.id).values(replaced_at=now()))
    if entry:
        session.add(Grade(**whose, **asdict(entry), source=source))
        session.flush()
    return True


def usual_spellings(session: Session, dataset_id: int, names: Iterable[str]) -> dict[str, str]:
    """Each name as it is already known, so that "dr lee" is no second grader beside "Dr Lee"."""
    graders = select(Grade.grader).join(Item).where(Item.dataset_id == dataset_id).distinct()
    known = [*session.scalars(select(User.name).order_by(User.id)), *session.scalars(graders)]
    usual = {group_key(name): name for name in known}
    return {name: name if name in known else usual.get(group_key(name), name) for name in names}


def _levels(marks: Mapping[str, Mark]) -> dict[str, Level]:
    return {who: Level(mark) for who, mark in marks.items() if mark is not Mark.CANNOT_ASSESS}


def _majority(votes: Iterable[T]) -> T | None:
    counted = Counter(votes)
    return next((vote for vote, count in counted.items() if 2 * count > counted.total()), None)
