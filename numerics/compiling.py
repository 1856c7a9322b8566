"""How kernels are compiled, and how the result is kept between runs.

Numba's own cache watches one source file, and trusts what it reads. So it works in a private folder, which is
kept as a zip archive named by all the source in the kernel's folder. A stale, damaged, shared or read-only
cache then costs only a compilation.
"""

import hashlib
import io
import sys
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import llvmlite
import llvmlite.binding as llvm
import numba
from numba.extending import register_jitable

from numerics.atomic import write_file
from numerics.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by 0 gives inf, as in NumPy.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Let compiled code call this function."""
    return register_jitable(**_OPTIONS)(function)


def merged(function: Function) -> Any:
    """A kernel that becomes part of its one caller. Otherwise all that it calls is compiled once more."""
    return numba.njit(inline="always")(function)


def entry_point(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    """A kernel that Python calls: loaded from the cache, or compiled now and saved there."""
    archive = _archive(function, signature)
    with TemporaryDirectory() as folder:
        if not _unpack(archive, folder) and sys.stderr.isatty():
            print("Compiling numerical routines. This is done once, in a few seconds.", file=sys.stderr)
        config: Any = numba.config
        usual, config.CACHE_DIR = config.CACHE_DIR, folder
        try:
            dispatcher = numba.njit([signature], nogil=True, cache=True, **_OPTIONS)(function)
        finally:
            config.CACHE_DIR = usual
        if dispatcher.stats.cache_misses:
            _pack(Path(folder), archive)
    return dispatcher


def _archive(function: Callable[..., Any], signature: tuple[Any, ...]) -> Path:
    beside = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    sources = [path.read_bytes() for path in (Path(__file__), *beside)]
    versions = sys.version, numba.__version__, llvmlite.__version__, llvm.get_host_cpu_name()
    # Numba keeps apart the copies of a file in different places, as in two installations.
    key = repr((sources, versions, function.__code__.co_filename, function.__name__, signature))
    return cache_folder() / f"engine-{hashlib.sha256(key.encode()).hexdigest()[:24]}.zip"


def _unpack(archive: Path, folder: str) -> bool:
    with (
        suppress(OSError, EOFError, NotImplementedError, zipfile.BadZipFile),
        zipfile.ZipFile(archive) as saved,
    ):
        if saved.testzip() is None:
            saved.extractall(folder)
            return True
    return False


def _pack(folder: Path, archive: Path) -> None:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as saved:
        for path in folder.rglob("*.nb?"):
            saved.writestr(path.relative_to(folder).as_posix(), path.read_bytes())
    with suppress(OSError):
        write_file(archive, content.getvalue())
