"""Pytrees of arrays as safetensors files, which hold numbers and nothing that can run."""

from typing import Any

import jax
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from turncoat.errors import TurncoatError
from turncoat.runs.folder import Folder


def _named(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def to_bytes(tree: Any, note: str | None = None) -> bytes:
    arrays = {
        name: np.array(leaf[...] if isinstance(leaf, jax.Ref) else leaf, order="C")
        for name, leaf in _named(tree).items()
    }
    return save(arrays, {"note": note} if note else None)


def load[Tree](folder: Folder, name: str, like: Tree) -> tuple[Tree, str]:
    """The tree that was saved, which must have the names, shapes and types of `like`, and its note."""
    expected = _named(like)
    with folder.reading(name) as path:
        try:
            with safe_open(path, "numpy") as file:
                if odd := sorted(set(file.keys()) ^ set(expected)):
                    raise TurncoatError(f"it {'lacks' if odd[0] in expected else 'should not have'} {odd[0]!r}")
                arrays, note = (
                    [file.get_tensor(key) for key in expected],
                    (file.metadata() or {}).get("note", ""),
                )
        except SafetensorError:
            raise TurncoatError("it is cut off, or not a safetensors file") from None
        for (key, blank), array in zip(expected.items(), arrays, strict=True):
            if (array.shape, array.dtype) != (blank.shape, blank.dtype):
                raise TurncoatError(
                    f"{key!r} is {array.dtype}{list(array.shape)}, but the run needs {blank.dtype}{list(blank.shape)}"
                )
            # A trigger's track starts with NaN for the steps to come, and may hold it at any time.
            if not np.isfinite(array).all() and np.isfinite(blank[...]).all():
                raise TurncoatError(f"{key!r} holds numbers that are not finite")
    return jax.tree.map(_in_place_of, like, jax.tree.unflatten(jax.tree.structure(like), arrays)), note


def _in_place_of(blank: Any, array: np.ndarray) -> Any:
    if not isinstance(blank, jax.Ref):
        return array
    blank[...] = array
    return blank
