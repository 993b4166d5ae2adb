"""Modules that are imported only once they are used, since imports are most of a small run."""

from importlib import import_module
from typing import Any


def imported(module: str, name: str) -> Any:
    """A function or a class of a module that may not have been imported yet."""
    return getattr(import_module(module), name)


class LazyModule:
    """Stands for a module, which is imported when one of its names is first used."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, imported(self._module, name))
