"""A sweep's workers on the cluster: hiring them, handing them tasks, and replacing those that are lost."""

import time
from dataclasses import dataclass
from typing import Any

from turncoat.errors import TurncoatError
from turncoat.studies.workers.cluster import software
from turncoat.studies.workers.cluster.dispatch import Dispatch
from turncoat.studies.workers.cluster.messages import Order
from turncoat.studies.workers.cluster.tasks import Kind, Schedule, Task

_SECONDS_FOR_A_PLACE, _SECONDS_TO_START = 5, 60


@dataclass(eq=False)
class _Worker:
    actor: Any
    started: bool = False
    task: Task | None = None
    last: Kind | None = None


class Crew:
    """Each worker is an actor, so that its compiled programs last from one task to the next."""

    def __init__(self, ray: Any, order: Order, dispatch: Dispatch) -> None:
        self.schedule = Schedule(order.tasks)
        self._ray, self._order, self._dispatch = ray, order, dispatch
        self._actor, self._software = ray.remote(_actor_class()), software.installed()
        self._workers: list[_Worker] = []
        self._awaited: dict[Any, _Worker] = {}
        self._staffed = time.monotonic()
        self._last_loss = ""

    @property
    def size(self) -> int:
        return sum(worker.started for worker in self._workers)

    def work(self) -> None:
        hired = 0.0
        while self.schedule.left:
            if time.monotonic() - hired >= 1:
                self._hire()
                hired = time.monotonic()
            self._hand_out()
            if not self._awaited:
                time.sleep(0.2)
                continue
            for answer in self._ray.wait(list(self._awaited), timeout=1)[0]:
                self._receive(self._awaited.pop(answer), answer)

    def _hire(self) -> None:
        """Take what the cluster has free, which changes as nodes and other users come and go."""
        free, unit = self._ray.available_resources(), "GPU" if self._ray.cluster_resources().get("GPU") else "CPU"
        starting = len(self._workers) - self.size
        wanted = min(self._order.workers or self.schedule.left, self.schedule.left) - len(self._workers)
        for _ in range(min(wanted, int(min(free.get("CPU", 0), free.get(unit, 0))) - starting)):
            actor = self._actor.options(num_cpus=1, num_gpus=int(unit == "GPU")).remote()
            self._workers.append(worker := _Worker(actor))
            self._awaited[actor.introduce.remote()] = worker

        if self.size:
            self._staffed = time.monotonic()
        waited, cluster = time.monotonic() - self._staffed, f"the Ray cluster at {self._order.address}"
        if waited > _SECONDS_TO_START:
            raise TurncoatError(f"{cluster} started no worker in {_SECONDS_TO_START} seconds{self._last_loss}")
        if waited > _SECONDS_FOR_A_PLACE and not self._workers and not self._last_loss:
            raise TurncoatError(f"{cluster} has no {unit if free.get('CPU', 0) >= 1 else 'CPU'} free")

    def _hand_out(self) -> None:
        for worker in [worker for worker in self._workers if worker.started and not worker.task]:
            if task := self.schedule.take(worker.last):
                worker.task, worker.last = task, task.kind
                self._awaited[worker.actor.do.remote(task, self._dispatch.files(task), self._order.trusted)] = worker
            elif self.size > self.schedule.left:
                self._dismiss(worker)

    def _receive(self, worker: _Worker, answer: Any) -> None:
        try:
            value = self._ray.get(answer)
        except self._ray.exceptions.RayError as error:
            self._dismiss(worker)
            if worker.task:
                self.schedule.lose(worker.task, self._cause(error))
            else:
                self._last_loss = f"; last, {self._cause(error)}"
            return
        if worker.task:
            changed, failures = value
            self._dispatch.store(worker.task, changed)
            self.schedule.finish(worker.task, failures)
            worker.task = None
        else:
            self._check_software(*value)
            worker.started, self._last_loss = True, ""

    def _check_software(self, node: str, found: dict[str, str] | str) -> None:
        if isinstance(found, str):
            raise TurncoatError(f"the node {node} lacks this version of Turncoat ({found}); install it on every node")
        for name, own in self._software.items():
            if found.get(name) != own:
                raise TurncoatError(
                    f"the node {node} has {name} {found.get(name)}, and this machine has {own}; "
                    "install the same on every node"
                )

    def _dismiss(self, worker: _Worker) -> None:
        self._ray.kill(worker.actor)
        self._workers.remove(worker)

    def _cause(self, error: Exception) -> str:
        errors = self._ray.exceptions
        if isinstance(error, errors.RayTaskError):
            return " ".join(f"{type(error.cause).__name__}: {error.cause}".split())
        return (
            "its node ran out of memory" if isinstance(error, errors.OutOfMemoryError) else "its process or node died"
        )


def _actor_class() -> type:
    """Ray sends a local class whole, so it can answer from a node that lacks Turncoat. It may use no global name."""

    class TurncoatWorker:
        def introduce(self) -> tuple[str, dict[str, str] | str]:
            import ray

            try:
                from turncoat.studies.workers.cluster.software import installed

                return ray.util.get_node_ip_address(), installed()
            except ImportError as error:
                return ray.util.get_node_ip_address(), str(error)

        def do(self, *arguments: Any) -> Any:
            import ray

            from turncoat.studies.workers.cluster.node import do

            return do(ray.get_runtime_context().get_temp_dir(), *arguments)

    return TurncoatWorker
