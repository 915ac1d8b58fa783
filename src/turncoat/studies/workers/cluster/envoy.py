"""The process that talks to Ray. It reads an order from a line, and reports until the order is done."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import msgspec

from turncoat import extras
from turncoat.errors import TurncoatError
from turncoat.runs.folder import Folder
from turncoat.studies.workers.cluster.crew import Crew
from turncoat.studies.workers.cluster.dispatch import Dispatch
from turncoat.studies.workers.cluster.messages import Finished, Order, Report, Status, Stopped
from turncoat.user_code import private_stdout


def main() -> None:
    # Whatever Ray prints must not pass for a report.
    reports = private_stdout()

    def send(report: Report) -> None:
        reports.write(msgspec.json.encode(report) + b"\n")
        reports.flush()

    def listen() -> None:
        """The input closes however the sweep ends, so no task outlives it."""
        sys.stdin.buffer.read()
        os._exit(1)

    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=Order)
    threading.Thread(target=listen, daemon=True).start()
    try:
        send(_carry_out(order, send))
    except TurncoatError as error:
        send(Stopped(str(error)))
    except Exception as error:
        send(Stopped(" ".join(f"the sweep on {order.address} met {type(error).__name__}: {error}".split())))


def _carry_out(order: Order, send: Callable[[Report], None]) -> Finished:
    ray = extras.require("ray", "ray", "--ray")
    _connect(ray, order)
    crew = Crew(ray, order, Dispatch(Folder(Path(order.run))))

    def beat() -> None:
        while True:
            ray.cluster_resources()
            send(Status(crew.schedule.left, len(crew.schedule.failures), crew.size))
            time.sleep(1)

    threading.Thread(target=beat, daemon=True).start()
    crew.work()
    return Finished(crew.schedule.failures)


def _connect(ray: Any, order: Order) -> None:
    try:
        # Ray has every worker import from the folder in which it is called.
        with chdir("/"):
            ray.init(order.address, log_to_driver=False, runtime_env={"env_vars": order.environment})
    except ray.exceptions.AuthenticationError:
        raise TurncoatError(
            f"the Ray cluster at {order.address} and this machine do not have the same token; "
            "copy the head node's ~/.ray/auth_token here, or set RAY_AUTH_MODE as it is set there"
        ) from None
    except (ConnectionError, RuntimeError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        if cause.startswith("No node info found"):
            cause = (
                f"this machine is not one of its nodes; join with `ray start --address={order.address} --num-cpus=0`"
            )
        raise TurncoatError(f"Ray could not connect to {order.address}: {cause:.300}") from None


if __name__ == "__main__":
    main()
