"""Pickling trials for workers, so that a worker runs the user's code as the caller has it."""

import importlib
import io
import operator
import pickle
import pkgutil
import site
import sys
import sysconfig
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from types import CodeType, LazyImportType, ModuleType
from typing import Any

import cloudpickle
import gymnasium

_LIBRARY_PATHS = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def find_user_modules(names: Iterable[str]) -> set[str]:
    """Return those of the imported modules `names` that are the user's own.

    These lie outside site-packages, in a package other than rewardlab with no compiled extension.
    """
    source_modules, library_packages = set(), {"rewardlab"}
    for name in list(names):
        spec = getattr(sys.modules[name], "__spec__", None)
        if spec and spec.name == name and not str(spec.origin).startswith(_LIBRARY_PATHS):
            if isinstance(spec.loader, SourceFileLoader):
                source_modules.add(name)
            elif isinstance(spec.loader, ExtensionFileLoader):
                library_packages.add(name.partition(".")[0])
    return {name for name in source_modules if name.partition(".")[0] not in library_packages}


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, LazyImportType):
            return operator.getitem, ([item.resolve()], 0)
        return super().reducer_override(item)


def copy_data(value: Any) -> Any:
    """Return a copy of `value` that shares its classes and code, so that debuggers find them."""
    shared: dict[int, object] = {}

    class Pickler(_Pickler):
        def persistent_id(self, item: object) -> int | None:
            is_shared = isinstance(item, type | CodeType)
            return id(shared.setdefault(id(item), item)) if is_shared else None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: int) -> object:
            return shared[key]

    Pickler(stream := io.BytesIO()).dump(value)
    return Unpickler(io.BytesIO(stream.getvalue())).load()


def dump_job(job: object, user_modules: set[str]) -> bytes:
    """Pickle `job` and the Gymnasium registry for `load_job`, with `user_modules` by value."""
    named_objects: dict[str, dict[str, object]] = {}

    class Pickler(_Pickler):
        def persistent_id(self, item: object) -> None:
            """Collect what "module:Class" entry points and "module:id" ids refer to."""
            if isinstance(item, str):
                module, colon, name = item.partition(":")
                if colon and (module in user_modules or module == "__main__"):
                    objects = named_objects.setdefault(module, {})
                    if hasattr(sys.modules[module], name):
                        objects[name] = getattr(sys.modules[module], name)

        def reducer_override(self, item: Any) -> Any:
            # cloudpickle's own reducer recurses without end if modules import each other.
            if isinstance(item, ModuleType) and item.__name__ in user_modules:
                return ModuleType, (item.__name__,), vars(item) | {"__builtins__": None}
            return super().reducer_override(item)

    pickler = Pickler(stream := io.BytesIO())
    with ExitStack() as cleanup:
        for name in user_modules - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            cleanup.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        pickler.dump((job, gymnasium.registry))
        pickler.dump({module: dict(objects) for module, objects in named_objects.items()})
    return stream.getvalue()


@contextmanager
def load_job(payload: bytes) -> Iterator[Any]:
    """Yield the job in a `payload` from `dump_job`, with the caller's Gymnasium ids registered.

    On exit the user's modules are unloaded, so that a reused worker never runs an outdated one.
    """
    loaded_modules, placeholders = set(sys.modules), set()
    warnings.filterwarnings("ignore", ".*Overriding environment")
    try:
        unpickler = pickle.Unpickler(io.BytesIO(payload))
        job, registry = unpickler.load()
        for name, objects in unpickler.load().items():
            try:  # now, since a later import would register its ids over the caller's
                importlib.import_module(name)
            except ModuleNotFoundError:  # a cluster need not have the user's files
                sys.modules[name] = ModuleType(name)
                placeholders.add(name)
            vars(sys.modules[name]).update(objects)
        gymnasium.registry.update(registry)
        yield job
    finally:
        for name in placeholders | find_user_modules(sys.modules.keys() - loaded_modules):
            del sys.modules[name]


def dump_result(result: object, user_modules: set[str]) -> bytes:
    """Pickle a worker's `result`, with the classes of the caller's `user_modules` by name.

    Unpickling such a class by value would overwrite the methods of the caller's own class.
    """

    class Pickler(_Pickler):
        def reducer_override(self, item: Any) -> Any:
            is_user_class = isinstance(item, type) and item.__module__ in user_modules
            if is_user_class and "<locals>" not in item.__qualname__:
                return pkgutil.resolve_name, (f"{item.__module__}:{item.__qualname__}",)
            return super().reducer_override(item)

    Pickler(stream := io.BytesIO()).dump(result)
    return stream.getvalue()
