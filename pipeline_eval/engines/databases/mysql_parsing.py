"""Read a user's SQL for MySQL: which tables it names, and where each of its values is written."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise

from sqlglot import TokenType, exp, parse_one, tokenize
from sqlglot.errors import SqlglotError

PLAINER = "Write it more plainly."


class Uncheckable(Exception):
    """The gate cannot tell whether some SQL takes text for a number. The message says what to change."""


class ParsedSql:
    """A filter or a query, read as the server would under its `sql_mode`."""

    def __init__(self, sql: str, modes: Collection[str] = ()) -> None:
        self.sql = sql
        # A text of the same length, whose names and strings SQLGlot finds where the server would.
        self._plain = sql.replace("\\", " ") if "NO_BACKSLASH_ESCAPES" in modes else sql
        self._plain = self._plain.replace('"', "`") if "ANSI_QUOTES" in modes else self._plain
        try:
            self._tokens = tokenize(self._plain, "mysql")
            self.tree = parse_one(self._plain, dialect="mysql")
        except (SqlglotError, RecursionError):
            raise Uncheckable(PLAINER) from None
        edges = [(-1, -1), *((token.start, token.end) for token in self._tokens), (len(sql), len(sql))]
        if any("/*!" in sql[end + 1 : start] for (_, end), (start, _) in pairwise(edges)):
            raise Uncheckable("Write it without /*! comments, which the server runs.")

    def tables(self) -> list[tuple[str, str]]:
        """The schema and the name of each table or view that it may read."""
        tables = (table for table in self.tree.find_all(exp.Table) if not _is_named_subquery(table, self.tree))
        return sorted({(table.db, table.name) for table in tables if table.name})

    def span(self, value: exp.Expr) -> tuple[int, int]:
        """Where a column, a call or a subquery starts and ends."""
        if isinstance(value, exp.Column):
            return value.parts[0].meta["start"], value.parts[-1].meta["end"] + 1
        leaves = value.find_all(exp.Identifier, exp.Literal)
        within = next((leaf.meta["start"] for leaf in leaves if "start" in leaf.meta), -1)
        for start, end in self._calls_and_brackets():
            with suppress(SqlglotError):
                if start <= within < end and parse_one(self._plain[start:end], dialect="mysql") == value:
                    return start, end
        raise Uncheckable(PLAINER)

    def _calls_and_brackets(self) -> Iterator[tuple[int, int]]:
        """Each pair of brackets: alone, with the word before it, and with an OVER clause after it too."""
        tokens, opened, closing = self._tokens, [], {}
        for at, token in enumerate(tokens):
            if token.token_type is TokenType.L_PAREN:
                opened.append(at)
            elif token.token_type is TokenType.R_PAREN:
                closing[opened.pop()] = at
        for first, last in closing.items():
            yield tokens[first].start, tokens[last].end + 1
            yield tokens[first - 1].start, tokens[last].end + 1
            if last + 2 < len(tokens) and tokens[last + 1].token_type is TokenType.OVER:
                yield tokens[first - 1].start, tokens[closing.get(last + 2, last + 2)].end + 1


def _is_named_subquery(table: exp.Table, tree: exp.Expr) -> bool:
    """Within its own definition the name is a table's, unless that is recursive."""
    own = table.find_ancestor(exp.CTE)
    names = {
        cte.alias
        for cte in tree.find_all(exp.CTE)
        if cte is not own or (cte.parent and cte.parent.args.get("recursive"))
    }
    return not table.db and table.name in names
