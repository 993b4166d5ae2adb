"""Take a value out of the user's SQL with the tables that it sees, so that MySQL can be asked for its type."""

from sqlglot import exp

from pipeline_eval.engines.databases.mysql_parsing import Uncheckable

OF_ANOTHER_ROW = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)


def in_its_scope(value: exp.Expr) -> str:
    """An expression of a value's type, which brings along the tables that the value's names refer to."""
    plain = _with_aliases_resolved(value)
    while isinstance(plain, (exp.Window, *OF_ANOTHER_ROW)):  # Its window may have a name.
        plain = plain.this
    return _scoped(_written(plain), value)


def on_both_sides(join: exp.Join, name: exp.Expr) -> list[str]:
    """Such an expression for each of the two columns that a name in USING stands for."""
    if not isinstance(select := join.parent, exp.Select):
        raise Uncheckable("Write its join with ON, not with USING.")
    sides = [_from(select, join.index), f"FROM {_written(join.this)}"]
    return [_scoped(f"({_with(select)} SELECT {_written(name)} {side})", select) for side in sides]


def _scoped(sql: str, node: exp.Expr) -> str:
    """A subquery for each query around a node, from within."""
    sees_tables = True
    while parent := node.parent:
        if isinstance(node, exp.CTE):  # It sees the named subqueries before it, or with RECURSIVE all.
            assert isinstance(parent, exp.With) and parent.parent
            seen = None if parent.recursive else node.index
            sql, parent = f"({_with(parent.parent, seen)} SELECT {sql})", parent.parent
        elif isinstance(parent, exp.Select | exp.SetOperation):
            tables = _from(parent) if sees_tables else ""
            sql, sees_tables = f"({_with(parent)} SELECT ANY_VALUE({sql}) {tables})", True
        elif isinstance(node, exp.Subquery) and node.arg_key == "this" and isinstance(parent, exp.From | exp.Join):
            sees_tables = not isinstance(node.unnest(), exp.Query)  # Brackets may also hold a join.
        node = parent
    return sql


def _with(query: exp.Expr, count: int | None = None) -> str:
    clause = query.args.get("with_")
    named = ", ".join(map(_written, clause.expressions[:count])) if clause else ""
    return f"WITH {'RECURSIVE ' if clause and clause.recursive else ''}{named}" if named else ""


def _from(query: exp.Expr, joins: int | None = None) -> str:
    parts = [query.args.get("from_"), *(query.args.get("joins") or [])[:joins]]
    return " ".join(map(_written, filter(None, parts)))


def _written(node: exp.Expr) -> str:
    return node.sql("mysql", comments=False)


def _with_aliases_resolved(value: exp.Expr) -> exp.Expr:
    """After the select list, a name outside an aggregate is first of all one of its aliases."""
    clause = value.find_ancestor(exp.Having, exp.Order, exp.Group, exp.AggFunc, exp.Select)
    if not (clause and clause.arg_key in ("having", "order", "group") and isinstance(clause.parent, exp.Select)):
        return value
    aliases = {each.alias.lower(): each.this for each in clause.parent.selects if each.alias}

    def resolved(part: exp.Expr) -> exp.Expr:
        is_name = isinstance(part, exp.Column) and not part.table and not part.find_ancestor(exp.AggFunc)
        return exp.paren(aliases[part.name.lower()]) if is_name and part.name.lower() in aliases else part

    return value.transform(resolved)
