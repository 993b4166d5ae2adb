"""Send the queries of one row that go with a count, such as the checks of its keys."""

from collections.abc import Iterable
from typing import NamedTuple

from pipeline_eval.engines.base import Engine
from pipeline_eval.query.scan import render


class Lookup(NamedTuple):
    """A query whose answer is one row of whole numbers, in columns named pe_1, pe_2 and so on."""

    sql: str
    width: int = 1
    has_groups: bool = False  # Then its answer has several rows, and it is sent by itself.


class Lookups:
    """Answers each query when it is asked. Where a scan is billed, all that may be asked go out as one statement."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._expected: list[Lookup] = []
        self._answers: dict[Lookup, list[int]] = {}

    def expect(self, queries: Iterable[Lookup]) -> None:
        self._expected = [q for q in queries if not q.has_groups] if self._engine.dialect.bills_by_scan else []

    def statements(self, queries: Iterable[Lookup]) -> list[str]:
        """How these queries are sent."""
        queries = list(queries)
        if self._engine.dialect.bills_by_scan and len(joined := [q for q in queries if not q.has_groups]) > 1:
            return [render("together", queries=joined), *(query.sql for query in queries if query.has_groups)]
        return [query.sql for query in queries]

    def answer(self, query: Lookup) -> list[int]:
        """An answer is given once, so a query that is asked again is sent again."""
        if query not in self._answers:
            queries, self._expected = list(dict.fromkeys([query, *self._expected])), []
            (statement,) = self.statements(queries)
            numbers = (int(number or 0) for number in self._engine.fetch_one(statement))
            self._answers = {each: [next(numbers) for _ in range(each.width)] for each in queries}
        return self._answers.pop(query)
