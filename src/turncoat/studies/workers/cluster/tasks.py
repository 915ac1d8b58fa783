"""A sweep as tasks that wait for one another, and which of them a worker gets next."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Literal, NamedTuple

Stage = Literal["team", "monitor", "attacker", "cells"]

ATTEMPTS = 3


class Kind(NamedTuple):
    """Tasks of one kind share all their compiled programs, and those of one seating share some."""

    team: str
    seats: tuple[int, ...]
    attacker: str | None

    @property
    def seating(self) -> tuple[str, tuple[int, ...]]:
        return self.team, self.seats


class Task(NamedTuple):
    stage: Stage
    cells: tuple[str, ...]
    """Those that it scores, or else one whose settings it follows."""
    kind: Kind
    needs: tuple[str, ...]
    makes: tuple[str, ...]
    """Like `needs`, folders within the run."""


class Schedule:
    def __init__(self, tasks: Sequence[Task]) -> None:
        self.left = len(tasks)
        self.failures: dict[str, str] = {}
        """Why each failed cell failed."""
        makers = {place: task for task in tasks for place in task.makes}
        self._order = TopologicalSorter({task: [makers[one] for one in task.needs if one in makers] for task in tasks})
        self._order.prepare()
        self._unmade: dict[str, str] = {}
        self._shared: deque[Task] = deque()
        self._ready: dict[Kind, deque[Task]] = {}
        self._running: set[Task] = set()
        self._losses: Counter[Task] = Counter()
        self._release()

    def take(self, last: Kind | None) -> Task | None:
        """A task for a worker whose last one was of the kind `last`, if any can start."""
        if self._shared:
            task = self._shared.popleft()
        elif self._ready:
            kind = last if last in self._ready else self._nearest(last)
            task = self._ready[kind].popleft()
            if not self._ready[kind]:
                del self._ready[kind]
        else:
            return None
        self._running.add(task)
        return task

    def finish(self, task: Task, failures: Mapping[str, str]) -> None:
        self._running.remove(task)
        self._settle(task, failures)
        self._release()

    def lose(self, task: Task, cause: str) -> None:
        """Its worker is gone. The task is given out again, until it has had its attempts."""
        self._losses[task] += 1
        if self._losses[task] == ATTEMPTS:
            self.finish(task, dict.fromkeys(task.cells, f"its worker was lost {ATTEMPTS} times; last, {cause}"))
        else:
            self._running.remove(task)
            self._offer(task)

    def _nearest(self, last: Kind | None) -> Kind:
        """In the same seating if possible, and where the fewest others are compiling the same programs."""
        kinds = Counter(task.kind for task in self._running)
        seatings = Counter(kind.seating for kind in kinds.elements())
        own = last and last.seating
        return min(self._ready, key=lambda kind: (kind.seating != own, seatings[kind.seating], kinds[kind]))

    def _settle(self, task: Task, failures: Mapping[str, str]) -> None:
        if task.stage == "cells":
            self.failures |= failures
        elif failures:
            self._unmade |= dict.fromkeys(task.makes, failures[task.cells[0]])
        self._order.done(task)
        self.left -= 1

    def _release(self) -> None:
        while tasks := self._order.get_ready():
            for task in tasks:
                if causes := [self._unmade[place] for place in task.needs if place in self._unmade]:
                    self._settle(task, dict.fromkeys(task.cells, causes[0]))
                else:
                    self._offer(task)

    def _offer(self, task: Task) -> None:
        """What many wait for goes first. Scoring goes before further training, so that cells finish early."""
        if task.stage in ("team", "monitor"):
            self._shared.append(task)
        elif task.stage == "cells":
            self._ready.setdefault(task.kind, deque()).appendleft(task)
        else:
            self._ready.setdefault(task.kind, deque()).append(task)
