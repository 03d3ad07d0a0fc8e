"""The import paths of release 0.1.0, forwarded to where the code is. Nothing else imports these.

Python asks this finder only for a module that it has not found, and a forwarder imports its
targets only when one of its names is used.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from handful._released.paths import MOVED, RENAMED


class Forwarder(ModuleType):
    def __getattr__(self, name: str) -> Any:
        old = self.__name__.removeprefix("handful.")
        if f"{old}.{name}" in MOVED:
            return importlib.import_module(f"{self.__name__}.{name}")
        if name.startswith("__") and name != "__all__":  # tools probe every module for these
            raise AttributeError(name)
        targets = [importlib.import_module(f"handful.{new}") for new in MOVED[old]]
        if name == "__all__":
            return [n for target in targets for n in vars(target) if not n.startswith("_")]
        current = RENAMED.get(f"{old}.{name}", name)
        for target in targets:
            if hasattr(target, current):
                return getattr(target, current)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        old = name.removeprefix("handful.")
        if old == name or old not in MOVED:
            return None
        is_package = any(path.startswith(f"{old}.") for path in MOVED)
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return Forwarder(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is no code to run."""


def install() -> None:
    sys.meta_path.append(Finder())


def attribute(name: str) -> ModuleType:
    """A module such as `handful.errors`, used without an import of its own."""
    if name not in MOVED:
        raise AttributeError(f"module 'handful' has no attribute {name!r}")
    return importlib.import_module(f"handful.{name}")
