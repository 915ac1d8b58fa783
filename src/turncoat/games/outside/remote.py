"""A pool in a process of its own, since one interpreter steps one environment at a time.

Requests and replies are pickled through the child's own pipes, and never touch a file.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import IO, Any, cast

from turncoat import cores, user_code
from turncoat.errors import TurncoatError
from turncoat.games.outside.pool import Batch, Pool
from turncoat.games.outside.rules import Rules

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}


class Remote:
    def __init__(self, name: str, rules: Rules, number: int, core: int | None) -> None:
        # -P keeps files in the working folder from being imported. In its own session, Ctrl-C misses it.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            env=os.environ | _ONE_THREAD,
        )
        if core is not None:
            cores.pin(self._process.pid, core)
        self._requests, self._replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        self.ask(sys.path, name, rules, number)

    def ask(self, *request: Any) -> None:
        with suppress(OSError):  # The reply says so.
            _send(self._requests, request)

    def reply(self) -> Batch:
        try:
            answer = pickle.load(self._replies)
        except EOFError, pickle.UnpicklingError:
            raise TurncoatError(f"a process that played it stopped with status {self._process.wait()}") from None
        if isinstance(answer, str):
            raise TurncoatError(answer)
        return answer

    def close(self) -> None:
        """It closes its environments and exits."""
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        self._process.kill()


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    sys.path[:], name, rules, number = pickle.load(requests)
    user_code.trust(name)
    try:
        with user_code.blamed("making it in a second process"):
            pool = Pool(name, rules, number)
    except TurncoatError as error:
        return _send(replies, str(error))
    try:
        while True:
            released, method, arguments = pickle.load(requests)
            pool.release(released)
            try:
                with user_code.blamed(method):
                    answer = getattr(pool, method)(*arguments)
            except TurncoatError as error:
                answer = str(error)
            _send(replies, answer)
    finally:
        pool.close()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError), user_code.private_stdout() as own:
        _serve(sys.stdin.buffer, own)
