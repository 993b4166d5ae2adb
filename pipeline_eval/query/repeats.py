"""Conditions that keep one prediction for each key: its latest, or its first."""

from collections.abc import Sequence
from typing import NamedTuple


class Repeats(NamedTuple):
    """All parts are SQL. Rows are compared only with those of their key that are as mature as they are."""

    keep: str  # `latest` or `first`.
    key: Sequence[str]
    time: str
    unjudged: str  # The condition for being too new to judge, if a row can be.

    def superseded(self) -> str:
        """Whether another row of the key is kept in this one's place."""
        return f"{self._has_key()} AND ROW_NUMBER() {self._over()} > 1"

    def tied(self, values: Sequence[str]) -> str:
        """Whether a row could as well be the one that is kept, but differs from that one in these values."""
        return f"{self._has_key()} AND RANK() {self._over()} = 1 AND DENSE_RANK() {self._over(*values)} > 1"

    def _has_key(self) -> str:
        return " AND ".join(f"{column} IS NOT NULL" for column in self.key)

    def _over(self, *then_by: str) -> str:
        groups = [*self.key, f"CASE WHEN {self.unjudged} THEN 1 ELSE 0 END"] if self.unjudged else self.key
        order = [f"{self.time} DESC" if self.keep == "latest" else self.time, *then_by]
        return f"OVER (PARTITION BY {', '.join(groups)} ORDER BY {', '.join(order)})"
