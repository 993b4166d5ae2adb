"""Saves work among many slices or classes, of which most have the same counts as some other."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def once_for_alike(work: Callable[[Item], Answer], items: Iterable[Item], keys: Iterable[Hashable]) -> list[Answer]:
    """The answer for each item. Those with equal keys share one, unless their key is None."""
    known: dict[Hashable, Answer] = {}
    answers = []
    for item, key in zip(items, keys, strict=True):
        if key is None or key not in known:
            known[key] = work(item)
        answers.append(known[key])
    return answers
