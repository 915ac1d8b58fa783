"""Keeps compiled programs between commands."""

import hashlib
import os
import platform
import warnings
from contextlib import suppress
from pathlib import Path

import jax
from platformdirs import user_cache_path

_LARGEST = 2**30


def enable() -> None:
    """Cache under $TURNCOAT_CACHE or the user's cache folder, unless JAX already has a cache of its own."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = Path(os.environ.get("TURNCOAT_CACHE") or user_cache_path("turncoat")) / _processor()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _trim(folder)
    except OSError:
        return  # Without a cache, commands are only slower to start.
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # An entry that another process is still writing is simply compiled again.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache entry")


def _trim(folder: Path) -> None:
    """Drop the oldest programs, once. JAX's own limit reads every entry whenever it adds one."""
    room = _LARGEST
    with suppress(FileNotFoundError):  # Another command is trimming.
        for entry in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime):
            if (room := room - entry.stat().st_size) < 0:
                Path(entry).unlink()


def _processor() -> str:
    """Programs compiled for one kind of CPU can crash another that shares the same home folder."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    features = sorted({line for line in lines if line.startswith(("flags", "Features", "model name"))})
    return hashlib.sha256(repr((platform.machine(), platform.processor(), features)).encode()).hexdigest()[:16]
