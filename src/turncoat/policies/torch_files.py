"""PyTorch files as plain arrays. Reading one runs nothing in it."""

import io
import pickle
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from turncoat.errors import TurncoatError
from turncoat.extras import require

LARGEST_FILE = 256 * 2**20
"""Bytes, packed or unpacked. The actors that these tools train are under 10 MB."""


def read_state_dict(path: Path) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise TurncoatError("it is a folder, not a file" if path.is_dir() else "there is no such file")
    _refuse_oversize(path.stat().st_size)
    torch = require("torch", "torch", "reading it")
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _refuse_oversize(sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):
            loaded = torch.load(path, map_location="cpu", weights_only=True)
    except TurncoatError, PermissionError:
        raise
    except Exception as error:  # A damaged file surfaces as any of a dozen types.
        if isinstance(error, pickle.UnpicklingError) and "global" in str(error).lower():
            raise TurncoatError("it holds Python objects other than tensors; save the state_dict() alone") from None
        raise TurncoatError("it is cut off, damaged, or not a PyTorch checkpoint") from None

    if not isinstance(loaded, dict) or not loaded:
        raise TurncoatError("it does not hold a state dict of named tensors")
    for name, value in loaded.items():
        plain = isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_meta
        if not (isinstance(name, str) and plain and value.is_floating_point()):
            raise TurncoatError(f"its entry {name!r:.60} is not a tensor of weights; save the state_dict() alone")
    # A view can repeat a few stored numbers without end.
    _refuse_oversize(sum(4 * value.numel() for value in loaded.values()))
    return {name: value.detach().float().numpy() for name, value in loaded.items()}


def to_bytes(entries: Mapping[str, Any]) -> bytes:
    """A file of `entries`, with tensors for its arrays, in the format that PyTorch before 1.6 reads too."""
    torch, file = require("torch", "torch", "writing a checkpoint"), io.BytesIO()
    tensors = {name: torch.tensor(value) for name, value in entries.items() if isinstance(value, np.ndarray)}
    torch.save({**entries, **tensors}, file, _use_new_zipfile_serialization=False)
    return file.getvalue()


def _refuse_oversize(size: int) -> None:
    if size > LARGEST_FILE:
        raise TurncoatError(f"it holds more than the limit of {LARGEST_FILE >> 20} MiB")
