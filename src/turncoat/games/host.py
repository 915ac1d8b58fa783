"""Calling Python from inside a compiled program: once for a whole batch, and with errors that stay readable."""

import logging
import re
import threading
import weakref
from collections.abc import Callable
from functools import wraps
from itertools import accumulate, pairwise
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.errors import TurncoatError

_in_use = threading.Event()


class Lease(eqx.Module):
    """Stands in a state for something on the host, which is released when a program's result is dropped."""

    ticket: Array
    release: Callable[[list[int]], None] = eqx.field(static=True)


def call[Result](function: Callable[..., Result], like: Result, *arguments: Array) -> Result:
    """`function` gets and returns NumPy arrays with one leading axis, over all the games that `vmap` has joined."""
    # Each argument of a callback costs as much as a step of a small game, so all travel as one row of bytes.
    parts = [jnp.ravel(argument).view(np.uint8) for argument in arguments]
    spans = pairwise(accumulate(map(len, parts), initial=0))
    layout = [(slice(*span), own.dtype, own.shape) for span, own in zip(spans, arguments, strict=True)]

    def unpacked(packed: Array) -> Result:
        rows, batch = np.asarray(packed).reshape(-1, packed.shape[-1]), packed.shape[:-1]
        result = function(*(rows[:, span].view(dtype).reshape(len(rows), *shape) for span, dtype, shape in layout))
        return result if len(batch) == 1 else jax.tree.map(lambda own: own.reshape(batch + own.shape[1:]), result)

    _in_use.set()
    shapes = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype), like)
    return jax.pure_callback(unpacked, shapes, jnp.concatenate(parts), vmap_method="broadcast_all")


def attended[**Arguments, Result](program: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A compiled program that raises what its calls raised, and looks after the leases in its result."""

    @wraps(program)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            result = program(*arguments, **options)
            if _in_use.is_set():
                _hold(jax.block_until_ready(result))
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            # All that crosses the runtime is the text of the traceback.
            if causes := re.findall(r"^(?:turncoat\.errors\.)?TurncoatError: (.*)", str(error), re.MULTILINE):
                raise TurncoatError(causes[-1]) from None
            if re.search("^KeyboardInterrupt", str(error), re.MULTILINE):
                raise KeyboardInterrupt from None
            raise
        return result

    return run


def _hold(result: Any) -> None:
    for leaf in jax.tree.leaves(result, is_leaf=lambda node: isinstance(node, Lease)):
        if isinstance(leaf, Lease) and not isinstance(leaf.ticket, jax.core.Tracer):
            weakref.finalize(leaf.ticket, leaf.release, np.ravel(leaf.ticket).tolist())


def _is_news(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], TurncoatError | KeyboardInterrupt))


logging.getLogger("jax._src.callback").addFilter(_is_news)
