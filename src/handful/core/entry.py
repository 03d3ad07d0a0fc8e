"""An entry of a registry. It names a class, which is imported only when it is used."""

import importlib
from typing import Any, NamedTuple


class Entry(NamedTuple):
    module: str  # under `handful.`
    class_name: str

    def load(self) -> Any:
        return getattr(importlib.import_module(f"handful.{self.module}"), self.class_name)

    def is_class_of(self, instance: object) -> bool:
        cls = type(instance)
        return (cls.__module__, cls.__name__) == (f"handful.{self.module}", self.class_name)
