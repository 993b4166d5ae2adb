"""Describe how an engine's SQL reaches into lists, maps, records and JSON."""

from typing import NamedTuple


class Loops(NamedTuple):
    """SQL that goes through a {list}. Its {text} and {value} are expressions of one item."""

    rows: str  # A query for the {text} of each item in a {relation}, as pe_value.
    lookup: str  # The {value} of an item whose {text} is {wanted}, else NULL.
    joined: str  # Each {text} that is not NULL, with a {mark} between them.
    distinct: str  # How many different {text}s there are, without NULL.
    item: str = "pe_item"
    texts: str = ""  # The list of each {text}, where a function maps lists.


class NestedSql(NamedTuple):
    """One engine's syntax. In an engine that is not `typed`, every list and map is JSON."""

    loops: Loops
    item: str  # What a {list} has at a {position} from 0, else NULL.
    entry: str  # What a {map} has for a {key}, else NULL.
    length: str
    keys: str  # A map's, as a list.
    parse: str  # Text as JSON. Other text is NULL or an error.
    json_type: str
    json_text: str  # A plain JSON value without its quotes, and NULL for null.
    number: str  # Text as a 64-bit float. Other text is NULL or an error.
    json_types: tuple[str, str] = ("array", "object")  # As `json_type` names them.
    to_json: str = "{}"
    json_list: str = "{}"  # A JSON array as a list of JSON values.
    json_map: str = "{}"  # A JSON object as a map from text to JSON values.
    json_entry: str = ""  # What a JSON object has for a key, where that is quicker than to make it a map.
    prints_nested: bool = False  # Whether `json_text` gives text for a list or a record too, and not NULL.
    typed: bool = False
    field: str = "({record}).{name}"  # Its {key} is the name as a literal.
    index_of: str = ""  # The position from 1 of a value in a list, else 0 or NULL.
    has_text: str = ""  # Whether a list of texts holds one, where that is quicker than to search them joined.
    unwrap: str = ""  # A Spark ML vector as a record.
    fence: str = ""  # What ends a subquery whose columns would otherwise be computed again for each use.
    # Where `item` and `entry` give a default in the place of NULL, the conditions that they do not.
    has_item: str = ""
    has_entry: str = ""


def with_lambdas(each: str, rows: str, lookup: str, joined: str, distinct: str) -> Loops:
    """Loops from a function that maps a list. In the others, {texts} and {values} are the mapped lists."""
    texts, values = each.format("{list}", "{text}"), each.format("{list}", "{value}")
    loops = (sql.replace("{texts}", texts).replace("{values}", values) for sql in (rows, lookup, joined, distinct))
    return Loops(*loops)._replace(texts=texts)


def with_subqueries(items: str, joined: str, item: str = "pe_item", exact: str = "{}") -> Loops:
    """Loops from a table function that gives the items of a {list}. `joined` is an aggregate."""
    text = exact.format("{text}")
    return Loops(
        rows=f"SELECT {{text}} AS pe_value FROM {{relation}}, {items}",
        lookup=f"(SELECT {{value}} FROM {items} WHERE {text} = {exact.format('{wanted}')} LIMIT 1)",
        joined=f"(SELECT {joined} FROM {items})",
        distinct=f"(SELECT COUNT(DISTINCT {text}) FROM {items})",
        item=item,
    )


DUCKDB_NESTED = NestedSql(
    with_lambdas(
        "LIST_TRANSFORM({}, lambda pe_item: {})",
        rows="SELECT UNNEST({texts}) AS pe_value FROM {relation}",
        lookup="{values}[LIST_POSITION({texts}, {wanted})]",
        joined="LIST_AGGR({texts}, 'string_agg', {mark})",
        distinct="LIST_UNIQUE({texts})",
    ),
    typed=True,
    prints_nested=True,
    item="({list})[{position} + 1]",
    entry="MAP_EXTRACT_VALUE({map}, {key})",
    field="STRUCT_EXTRACT({record}, {key})",
    length="LEN({})",
    keys="MAP_KEYS({})",
    index_of="LIST_POSITION({}, {})",
    has_text="LIST_CONTAINS({}, {})",
    parse="TRY_CAST({} AS JSON)",
    to_json="CAST({} AS JSON)",
    json_type="JSON_TYPE({})",
    json_types=("ARRAY", "OBJECT"),
    json_text="JSON_EXTRACT_STRING({}, '$')",
    json_list="JSON_TRANSFORM({}, '[\"JSON\"]')",
    json_map="JSON_TRANSFORM({}, '\"MAP(VARCHAR, JSON)\"')",
    json_entry="JSON_EXTRACT({}, '/' || REPLACE(REPLACE({}, '~', '~0'), '/', '~1'))",
    number="TRY_CAST({} AS DOUBLE)",
)
