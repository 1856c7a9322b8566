"""How kernels are compiled, and how the result is kept between runs.

Numba's own cache watches one source file, and trusts what it reads. This one is named by all of the engine's
source and carries a checksum, so a stale, damaged, shared or read-only cache costs only a compilation.
"""

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from numerics.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
# Kernels allocate nothing, so they need no reference counts; division by 0 gives inf, as in NumPy.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def kernel(function: Function) -> Function:
    """A function that only other kernels call."""
    compiled: Any = numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)
    return compiled


def entry_point(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    """A kernel that Python calls: loaded from the cache, or compiled now and saved there."""
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _CheckedCache()
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _cache_file(codegen: Any) -> Path:
    here = Path(__file__).parent
    sources = [path.read_bytes() for path in [*sorted(here.glob("*.py")), here.parent / "results.py"]]
    versions = (sys.version, numba.__version__, llvmlite.__version__, codegen.magic_tuple())
    return (
        cache_folder() / f"engine-{hashlib.sha256(repr((sources, versions)).encode()).hexdigest()[:24]}.bin"
    )


class _CheckedCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        self._file = _cache_file(context.codegen())
        try:
            content = self._file.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        payload = dumps(result._reduce())
        draft = self._file.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                os.replace(draft, self._file)
            finally:
                draft.unlink(missing_ok=True)
