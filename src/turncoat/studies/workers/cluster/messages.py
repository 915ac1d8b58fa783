"""What the driver and its envoy say to each other, as lines of JSON."""

from msgspec import Struct

from turncoat.studies.workers.cluster.tasks import Task


class Order(Struct):
    address: str
    run: str
    tasks: list[Task]
    workers: int | None
    trusted: list[str]
    environment: dict[str, str]
    """For the workers."""


class Status(Struct, tag=True):
    """Sent each time that the cluster answers, so silence means that it is gone."""

    left: int
    failed: int
    workers: int


class Finished(Struct, tag=True):
    failures: dict[str, str]


class Stopped(Struct, tag=True):
    cause: str


Report = Status | Finished | Stopped
