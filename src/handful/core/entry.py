"""A line in a table of classes that are imported only when they are used."""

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
