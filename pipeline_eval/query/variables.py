"""Put the values of `vars`, and the moments of the window, into the user's SQL as literals."""

from collections.abc import Mapping
from datetime import UTC, datetime, time
from itertools import pairwise

from pipeline_eval.errors import GateError, nearest
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.window import MOMENT_NAMES, Moment


def with_values(sql: str, values: Mapping[str, object], dialect: Dialect) -> str:
    """The SQL with each `:name` replaced. Strings, comments and `::` casts are left alone."""
    sql = sql.strip().removesuffix(";")
    if ":" not in sql:
        return sql
    from sqlglot import TokenType, tokenize
    from sqlglot.errors import TokenError

    sql = f"({sql}"  # Else SQLGlot would take a first word such as REPLACE for a command, and the rest for a string.
    try:
        tokens = tokenize(sql.replace("\\", " ") if dialect.plain_backslashes else sql, dialect.name)
    except TokenError:
        raise GateError("`where` or `query` has an unclosed quote or comment.") from None
    for colon, word in reversed(list(pairwise(tokens))):
        name, before = sql[colon.end + 1 : word.end + 1], sql[: colon.start][-1:]
        # In `payload:field` and `{'key':value}`, the colon follows an operand.
        if (
            colon.token_type is not TokenType.COLON
            or not name.isidentifier()
            or before.isalnum()
            or before in [*"_'\"`])"]
        ):
            continue
        if name not in values and name in MOMENT_NAMES:
            raise GateError(f"The SQL uses :{name}, but the window has no {name}. Give `window`, or `{name}`.")
        if name not in values:
            offer = f" {nearest(name, values)}" if values else ""
            raise GateError(f"The SQL uses :{name}, which is not in `vars`.{offer} Give it with --var {name}=VALUE.")
        value = values[name]
        literal = _time_literal(value.at, dialect) if isinstance(value, Moment) else dialect.literal(value)
        sql = sql[: colon.start] + (f"({literal})" if literal.startswith("-") else literal) + sql[word.end + 1 :]
    return sql[1:]


def _time_literal(moment: datetime, dialect: Dialect) -> str:
    """A moment as the gate's clock shows it or, where the user's SQL is read in UTC, as an instant."""
    literals = dialect.time_literal
    if "date" not in literals:  # Times are text, which sorts as times do only against a day in the same zone.
        if moment.utcoffset() or moment.time() != time():
            raise GateError(
                f"In {dialect.name} times are text, so :start, :end and :as_of can only be a midnight in UTC. Leave"
                " the window to `time` and `truth.time`, or give the moments as `vars`."
            )
        return literals["naive"].format(moment.date())
    if not dialect.reads_sql_in_utc:
        return literals["naive"].format(moment.replace(tzinfo=None))
    if moment.utcoffset() and literals["instant"] == literals["naive"]:
        raise GateError(
            f"In {dialect.name}, :start, :end and :as_of would be off by hours for some types of column, since"
            " `timezone` is not UTC. Leave the window to `time`, or give the moments as `vars`."
        )
    return literals["instant"].format(moment.astimezone(UTC).replace(tzinfo=None))
