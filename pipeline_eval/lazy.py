"""Modules that are imported only once they are used, since imports are most of a small run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Thread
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


@contextmanager
def loading_meanwhile(load: Callable[[], object]) -> Iterator[None]:
    """Load something in a thread, while the block waits for an engine. If that fails, its first use fails too."""

    def quietly() -> None:
        with suppress(Exception):
            load()

    thread = Thread(target=quietly)
    thread.start()
    try:
        yield
    finally:
        thread.join()
