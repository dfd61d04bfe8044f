"""What a feature hands to a worker."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

from sqlalchemy.orm import Session

from pathjudge.db.tables import WorkerProcess
from pathjudge.db.tables.base import Claimable

if TYPE_CHECKING:
    from pathjudge.worker.shift import Shift

Row = TypeVar("Row", bound=Claimable)


class Job(Protocol[Row]):
    """One kind of work, done a row at a time. Its names are stored with queued work."""

    workflow: str
    step: str
    is_exclusive: bool
    """Whether each of its queues has one turn under way among all workers, or one in each."""

    def servable(self, session: Session) -> set[str]:
        """The queues that have work which this process can do."""

    def queue(self, row: Row) -> str: ...

    def take(self, session: Session, ids: Sequence[int], turn: int) -> Row | None:
        """Lock and claim the row that was queued with ``ids``. None if the turn is over."""

    def lock(self, session: Session, row: Row) -> None:
        """Begins every write, before the claim is checked."""

    async def work(self, shift: "Shift[Row]") -> None:
        """If it returns without ``shift.end``, another worker takes the turn up."""

    def fail(self, session: Session, shift: "Shift[Row]", cause: str) -> None: ...

    def abandon(self, session: Session, living: Sequence[WorkerProcess]) -> None:
        """End what dead commands have left, if no living worker is to finish it."""

    def close(self) -> None: ...
