"""Decorators that compile functions with Numba, and cache the machine code on disk.

Compiled code checks no index and must allocate no array, so its callers validate their inputs and
supply every buffer.
"""

import ast
import functools
import hashlib
import importlib.util
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import overload, register_jitable

# `_nrt=False` turns off reference counting, which every array in a NamedTuple would otherwise incur
# at each call of a helper. Numba does not document it.
OPTIONS: Any = {"error_model": "numpy", "_nrt": False}
COMPILE_NOTICE = "rewardlab: compiling kernels with Numba, which happens only on first use"


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, once for each combination of argument types.

    Returns:
        A function that Python and other kernels can call. It raises RuntimeError if
        NUMBA_DISABLE_JIT is set.
    """
    dispatcher = _CachedDispatcher(function)

    @functools.wraps(function)
    def call_kernel(*args: Any, **kwargs: Any) -> Any:
        return dispatcher.apply(lambda compiled: compiled(*args, **kwargs))

    overload(call_kernel, jit_options=OPTIONS, strict=False)(lambda *args, **kwargs: function)
    return call_kernel


def entry(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, for the argument types of that call only.

    Later calls skip Numba's type dispatch, which takes longer than sampling 20 frames. They must
    pass the same dtypes, ranks and memory layouts, since nothing checks them.

    Returns:
        A function that only Python can call. It raises RuntimeError if NUMBA_DISABLE_JIT is set.
    """
    dispatcher, entry_point = _CachedDispatcher(function), None

    @functools.wraps(function)
    def call_entry_point(*arguments: Any) -> Any:
        nonlocal entry_point
        if entry_point is None:
            signature = tuple(map(numba.typeof, arguments))
            entry_point = dispatcher.apply(lambda compiled: compiled.compile(signature))
        return entry_point(*arguments)

    return call_entry_point


def inline(function: Callable[..., Any]) -> Any:
    """Return `function` as a helper that is inlined into kernels. Python must not call it."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


class _CachedDispatcher:
    """A Numba dispatcher that still works if its disk cache is truncated or not writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # Numba invalidates a cache file only when the function's own source file changes, and so
        # misses an edit to a callee or an imported constant. But it names the file after the
        # function, so a digest in that name covers them.
        function.__qualname__ += f"_{_hash_sources(function.__module__)}"
        self._function = function
        try:
            self._dispatcher = numba.njit(function, cache=True, **OPTIONS)
        except RuntimeError:  # no cache directory is writable
            self._dispatcher = numba.njit(function, **OPTIONS)

    def apply(self, operation: Callable[[Any], Any]) -> Any:
        """Return `operation(dispatcher)`, and retry once if the cache cannot be read or written."""
        if self._dispatcher is self._function:
            raise RuntimeError(
                "rewardlab's kernels run only when compiled: unset NUMBA_DISABLE_JIT"
            )
        try:
            try:
                return operation(self._dispatcher)
            except EOFError, pickle.UnpicklingError:
                self._dispatcher.recompile()  # also clears the cache's index
                return operation(self._dispatcher)
        except OSError:  # such as a full disk, or another user's cache file
            self._dispatcher = numba.njit(self._function, **OPTIONS)
            return operation(self._dispatcher)


def _hash_sources(module_name: str) -> str:
    """Return a digest of a module's source and of all that it imports from its own package."""
    sources, pending = {}, [module_name]
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name], imported_names = _read_module(name)
            pending += imported_names
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()[:12]


@functools.cache
def _read_module(module_name: str) -> tuple[bytes, list[str]]:
    """Return a loaded module's source, and the modules of its package that it imports eagerly."""
    module = sys.modules[module_name]
    source = Path(module.__file__).read_bytes() if module.__file__ else b""
    spec, names = module.__spec__, []
    for statement in ast.parse(source).body:
        match statement:
            case ast.Import(is_lazy=0):
                names += [alias.name for alias in statement.names]
            case ast.ImportFrom(is_lazy=0):
                relative_name = "." * statement.level + (statement.module or "")
                parent = importlib.util.resolve_name(relative_name, spec.parent if spec else None)
                names += [parent, *(f"{parent}.{alias.name}" for alias in statement.names)]
    package = module_name.partition(".")[0]
    return source, [
        name for name in names if name.partition(".")[0] == package and name in sys.modules
    ]


class _CompileNotifier(event.Listener):
    """Prints `COMPILE_NOTICE` when a process first compiles one of this package's functions."""

    has_printed = False

    def on_start(self, compile_event: event.Event) -> None:
        module_name = compile_event.data["dispatcher"].py_func.__module__ or ""
        if not self.has_printed and module_name.startswith("rewardlab."):
            self.has_printed = True
            print(COMPILE_NOTICE, file=sys.stderr, flush=True)

    def on_end(self, compile_event: event.Event) -> None:
        """Do nothing. `Listener` requires this method."""


event.register("numba:compile", _CompileNotifier())
