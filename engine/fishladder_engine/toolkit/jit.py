"""Decorators that compile a function for its annotated types alone, and cache it safely."""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast, get_args, get_origin

import numba
from numba.core import event, registry

from fishladder_engine.cache import cache_root
from fishladder_engine.toolkit.records import ReadOnly, dtype_of


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A small function that is merged into its callers. Python must not call it."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """A function that may call itself, but no caller of its own. Python must not call it."""
    return _compile(function, forceinline=False, no_cpython_wrapper=True)


def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """A function for Python to call. It is cached with all that it calls, and frees the GIL."""
    package = function.__module__.partition(".")[0]
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder(package))
    try:
        compiled: Any = _compile(function, forceinline=False, cache=True)
    finally:
        numba.config.CACHE_DIR = previous
    with event.install_listener("numba:compile", _Notice(package)):
        compiled.compile(None)
    compiled.disable_compile()
    return cast(Function, compiled)


@functools.cache
def cache_folder(package: str) -> Path:
    """numba misses edits to a callee in another file, so each state of the sources gets its own."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK} {cpu()}".encode())
    for name in sorted({"fishladder_engine", package}):
        for source in sorted(Path(sys.modules[name].__path__[0]).rglob("*.py")):
            digest.update(source.read_bytes())
    return Path(cache_root(), digest.hexdigest()[:16])


@functools.cache
def cpu() -> tuple[str, str, str]:
    """The triple, name and features of the CPU that code is compiled for."""
    triple, name, features = registry.cpu_target.target_context.codegen().magic_tuple()
    return triple, name, features


def _numba_type(hint: Any) -> Any:
    if hint is None:
        return numba.void
    if get_origin(hint) is tuple:
        return numba.types.Tuple([_numba_type(each) for each in get_args(hint)])
    if len(getattr(hint, "__metadata__", ())) == 1:  # An array of any length.
        element = numba.from_dtype(dtype_of(hint.__metadata__[0]))
        return numba.types.Array(element, 1, "C", readonly=hint.__origin__ == ReadOnly)
    return numba.from_dtype(dtype_of(hint))


def _compile[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    declared = inspect.signature(function)
    arguments = tuple(_numba_type(each.annotation) for each in declared.parameters.values())
    signature = _numba_type(declared.return_annotation)(*arguments)
    # Without the runtime there are no reference counts, and an allocation fails to compile.
    compiled = numba.njit(
        _nrt=False, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )(function)
    # A literal in a recursive call would compile a second copy, which crashes once reloaded.
    compiled.fold_argument_types = lambda *_: (declared, arguments)
    compile_for = compiled.compile
    compiled.compile = lambda _: compile_for(signature)
    return cast(Function, compiled)


class _Notice(event.Listener):  # type: ignore[misc]
    def __init__(self, package: str) -> None:
        self.package = package

    def on_start(self, _: object) -> None:
        _announce(self.package)

    def on_end(self, _: object) -> None:
        pass


@functools.cache
def _announce(package: str) -> None:
    part = package.removeprefix("fishladder_")
    print(f"Compiling the {part} for this machine. This happens once.", file=sys.stderr, flush=True)
