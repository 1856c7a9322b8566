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
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import llvmlite.binding as llvm
import numba
from numba import types
from numba.core.caching import NullCache
from numba.core.compiler import Compiler, CompileResult, Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.extending import lower_builtin, type_callable

from numerics.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
# Kernels allocate nothing, so they need no reference counts; division by 0 gives inf, as in NumPy.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def kernel(function: Function) -> Function:
    """Let compiled code call this function.

    `numba.njit` would optimise it and turn it into machine code again for every level of callers above it.
    Here it is only lowered, and the entry point is optimised once, which more than halves the first wait.
    """

    @cache
    def lowered(arguments: tuple[Any, ...]) -> Any:
        target = cpu_target.target_context
        flags: Any = Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.error_model = _OPTIONS["_nrt"], _OPTIONS["error_model"]
        library = target.codegen().create_library(function.__name__)
        library._optimize_final_module = lambda: None
        library._finalize_final_module = lambda: setattr(library, "_finalized", True)
        return compile_extra(cpu_target.typing_context, target, function, arguments, None, flags, {}, library)

    @wraps(function)
    def signature_for(*arguments: Any) -> Any:
        return lowered(tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = lowered(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    type_callable(function)(lambda context: signature_for)
    lower_builtin(function, types.VarArg(types.Any))(call)
    return function


def entry_point(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    """A kernel that Python calls: loaded from the cache, or compiled now and saved there."""
    dispatcher: Any = numba.njit(nogil=True, pipeline_class=_Compiler, **_OPTIONS)(function)
    dispatcher._cache = _CheckedCache()
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


class _Compiler(Compiler):
    """Optimises once, and leaves loops as written: they are short, and already work on whole blocks."""

    def __init__(self, typing_context: Any, target: Any, _library: Any, *rest: Any) -> None:
        library = target.codegen().create_library("engine")

        def optimise() -> None:
            # A private kernel can be merged into its caller, or lose the many record fields it does not use.
            for function in library._final_module.functions:
                if function.linkage == llvm.Linkage.linkonce_odr:
                    function.linkage = llvm.Linkage.internal
            options = llvm.create_pipeline_tuning_options(speed_level=3)
            options.loop_unrolling = options.loop_interleaving = options.loop_vectorization = False
            passes = llvm.create_pass_builder(library.codegen._tm, options)
            passes.getModulePassManager().run(library._final_module, passes)

        library._optimize_final_module = optimise
        library.enable_object_caching()
        super().__init__(typing_context, target, library, *rest)


def _cache_file(codegen: Any) -> Path:
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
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
