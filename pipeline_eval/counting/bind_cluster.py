"""Write the SQL that hashes a row's cluster, to the same number on every engine and from every format."""

from pipeline_eval.counting.tables import Tables
from pipeline_eval.counts.clusters import PRIME
from pipeline_eval.engines.base import ColumnRef
from pipeline_eval.query.scan import Field

# Of a cubic, modulo PRIME. Any four clusters then fall into buckets independently, even if their ids are serial, and
# the estimate of the clusters' sizes relies on that. Stored runs add up only while these stay the same.
_COEFFICIENTS = 1_580_030_173, 889_248_601, 1_961_127_787, 402_653_189
_DIGITS = 18  # As many as fit a 64-bit integer.
_LARGEST = 10**_DIGITS - 1


def cluster_hash(tables: Tables, column: str) -> Field:
    """A number under PRIME, or -1 where the cluster is missing."""
    dialect, ref = tables.dialect, tables.find(column)
    tables.engine.exact(ref)  # It refuses lists and records.
    side = tables.side_of(ref)
    (seed,) = side.add_columns("seed", [dialect.modulo.format(_as_whole_number(tables, ref), PRIME)])
    hashed = str(_COEFFICIENTS[0])
    for coefficient in _COEFFICIENTS[1:]:
        hashed = dialect.modulo.format(f"({hashed} * {seed} + {coefficient})", PRIME)
    (hashed,) = side.add_columns("hash", [hashed])
    return tables.field("cluster", ref, f"COALESCE({hashed}, -1)")


def _as_whole_number(tables: Tables, ref: ColumnRef) -> str:
    """A whole number stands for itself, however it is stored, and any other id for its MD5, which takes longer.

    Ids that differ only in letter case, dashes, leading zeros or the spaces around them are one cluster.
    """
    dialect, value, kind = tables.dialect, ref.sql, ref.column.kind
    lower = dialect.lower_text.format(dialect.as_text(value, kind))
    if kind in ("number", "float", "float32"):
        text = f"REPLACE(TRIM({lower}), '-', '')"
        is_whole = f"{value} BETWEEN -{_LARGEST} AND {_LARGEST} AND {value} = FLOOR({value})"
        number = dialect.cast(f"ABS({value})", "BIGINT")
        seed = f"CASE WHEN {is_whole} THEN {number} ELSE {dialect.md5_number.format(text)} END"
        return seed if kind == "number" else dialect.unless_nan(value, seed)
    trimmed = f"TRIM({lower})"
    if dialect.is_trimmed:
        trimmed = dialect.lower_text.format(dialect.trim(dialect.as_text(value, kind)))
    (text,) = tables.side_of(ref).add_columns("cluster_text", [f"REPLACE({trimmed}, '-', '')"])
    digits = dialect.extract.format(text, dialect.literal(f"^([0-9]{{1,{_DIGITS}}})[.]?0*$"))
    number = dialect.cast(f"NULLIF({digits}, '')", "BIGINT")
    of_digits = f"CASE WHEN {text} BETWEEN '0' AND ':' THEN {number} END"  # Most other text is spared the pattern.
    return f"CASE WHEN {text} <> '' THEN COALESCE({of_digits}, {dialect.md5_number.format(text)}) END"
