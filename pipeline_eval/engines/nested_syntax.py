"""Declare how each database reaches into lists, maps, records and JSON. DuckDB's is in `query/nested_sql.py`."""

from pipeline_eval.query.nested_sql import NestedSql, with_lambdas, with_subqueries

# Its own paths miss a key that is written with escapes, so a function in Python takes the steps.
SQLITE = NestedSql(
    with_subqueries(
        "JSON_EACH({list}) AS pe_items",
        joined="GROUP_CONCAT({text}, {mark})",
        item="IIF(pe_items.type IN ('array', 'object'), pe_items.value, JSON_QUOTE(pe_items.value))",
    ),
    item="PE_PART({list}, {position})",
    entry="PE_PART({map}, {key})",
    length="JSON_ARRAY_LENGTH({})",
    keys="(SELECT JSON_GROUP_ARRAY(pe_keys.key) FROM JSON_EACH({}) AS pe_keys)",
    parse="IIF(JSON_VALID({0}), {0}, NULL)",
    json_type="JSON_TYPE({})",
    json_text="JSON_EXTRACT({}, '$')",
    number="PE_NUMBER({}, '.')",
)

POSTGRES = NestedSql(
    with_subqueries("JSONB_ARRAY_ELEMENTS({list}) AS pe_items(pe_item)", joined="STRING_AGG({text}, {mark})"),
    item="({list} -> {position})",
    entry="({map} -> {key})",
    length="JSONB_ARRAY_LENGTH({})",
    keys="TO_JSONB(ARRAY(SELECT JSONB_OBJECT_KEYS({})))",
    parse="CAST(NULLIF({} COLLATE \"C\", '') AS JSONB)",
    to_json="TO_JSONB({})",
    json_type="JSONB_TYPEOF({})",
    json_text="({} #>> '{{}}')",
    json_list="CASE JSONB_TYPEOF({0}) WHEN 'array' THEN {0} END",
    json_map="CASE JSONB_TYPEOF({0}) WHEN 'object' THEN {0} END",
    number="CAST({} AS DOUBLE PRECISION)",
    fence="OFFSET 0",
)

_MYSQL_EXACT = "CAST(CONVERT({} USING utf8mb4) AS BINARY)"
MYSQL = NestedSql(
    with_subqueries(
        "JSON_TABLE({list}, '$[*]' COLUMNS (pe_item JSON PATH '$')) AS pe_items",
        joined="GROUP_CONCAT({text} SEPARATOR {mark})",
        exact=_MYSQL_EXACT,
    ),
    item="JSON_EXTRACT({list}, '$[{position}]')",
    # MariaDB's paths find a key only if they spell it with the same escapes.
    entry=(
        "(SELECT JSON_EXTRACT({map}, CONCAT('$.', pe_key))"
        " FROM JSON_TABLE(JSON_KEYS({map}), '$[*]' COLUMNS (pe_key JSON PATH '$')) AS pe_keys"
        f" WHERE {_MYSQL_EXACT.format('JSON_UNQUOTE(pe_key)')} = {_MYSQL_EXACT.format('{key}')} LIMIT 1)"
    ),
    length="JSON_LENGTH({})",
    keys="JSON_KEYS({})",
    parse="IF(JSON_VALID({0}), CONVERT({0} USING utf8mb4), NULL)",
    json_type="JSON_TYPE({})",
    json_types=("ARRAY", "OBJECT"),
    json_text="IF(JSON_TYPE({0}) = 'NULL', NULL, JSON_UNQUOTE({0}))",
    json_list="IF(JSON_TYPE({0}) = 'ARRAY', {0}, NULL)",  # Any other value would be its own first item.
    number="CAST(CONCAT({}) AS DOUBLE)",  # MySQL warns of text that is no number in an expression, but not in a column.
)
# Unlike MariaDB, it takes no subquery as the argument of JSON_TABLE, and its paths find a key in any spelling.
MYSQL_8 = MYSQL._replace(entry="JSON_EXTRACT({map}, CONCAT('$.', JSON_QUOTE({key})))")

TRINO = NestedSql(
    with_lambdas(
        "TRANSFORM({}, pe_item -> {})",
        rows="SELECT pe_value FROM {relation} CROSS JOIN UNNEST({texts}) AS pe_items(pe_value)",
        lookup="ELEMENT_AT({values}, NULLIF(ARRAY_POSITION({texts}, {wanted}), 0))",
        joined="ARRAY_JOIN({texts}, {mark})",
        distinct="CARDINALITY(ARRAY_DISTINCT(FILTER({texts}, pe_text -> pe_text IS NOT NULL)))",
    ),
    typed=True,
    item="ELEMENT_AT({list}, {position} + 1)",
    entry="ELEMENT_AT({map}, {key})",
    length="CARDINALITY({})",
    keys="MAP_KEYS({})",
    index_of="ARRAY_POSITION({}, {})",
    parse="TRY(JSON_PARSE({}))",
    json_type="SUBSTR(JSON_FORMAT({}), 1, 1)",
    json_types=("[", "{"),
    json_text="JSON_EXTRACT_SCALAR({}, '$')",
    json_list="TRY_CAST({} AS ARRAY(JSON))",
    json_map="TRY_CAST({} AS MAP(VARCHAR, JSON))",
    number="TRY_CAST({} AS DOUBLE)",
)

# Its lists, maps and records cannot be NULL. JSON is text, which is empty where there is none.
CLICKHOUSE = NestedSql(
    with_lambdas(
        "arrayMap(pe_item -> {1}, {0})",
        rows="SELECT arrayJoin({texts}) AS pe_value FROM {relation}",
        lookup="arrayElementOrNull({values}, indexOf({texts}, {wanted}))",
        joined="arrayStringConcat({texts}, {mark})",
        distinct="length(arrayDistinct({texts}))",
    ),
    typed=True,
    item="arrayElement({list}, {position} + 1)",
    has_item="length({list}) > {position}",
    entry="arrayElement({map}, {key})",
    has_entry="mapContains({map}, {key})",
    field="tupleElement({record}, {key})",
    length="toInt64(length({}))",
    keys="mapKeys({})",
    index_of="indexOf({}, {})",
    parse="ifNull(toString({}), '')",
    to_json="ifNull(toJSONString({}), '')",
    json_type="toString(JSONType({}))",
    json_types=("Array", "Object"),
    json_text="if(JSONType({0}) = 'String', JSONExtractString({0}), nullIf(nullIf({0}, 'null'), ''))",
    json_list="JSONExtractArrayRaw({})",
    json_map="CAST(JSONExtractKeysAndValuesRaw({}) AS Map(String, String))",
    number="toFloat64OrNull({})",
)

_SPARK_TEXTS = "TRANSFORM({texts}, pe_text -> CAST(pe_text AS BINARY))"  # Whatever their collation.
SPARK = NestedSql(
    with_lambdas(
        "TRANSFORM({}, pe_item -> {})",
        rows="SELECT EXPLODE({texts}) AS pe_value FROM {relation}",
        lookup=f"GET({{values}}, CAST(ARRAY_POSITION({_SPARK_TEXTS}, CAST({{wanted}} AS BINARY)) AS INT) - 1)",
        joined="ARRAY_JOIN({texts}, {mark})",
        distinct=f"SIZE(ARRAY_DISTINCT(ARRAY_COMPACT({_SPARK_TEXTS})))",
    ),
    typed=True,
    item="GET({list}, CAST({position} AS INT))",
    entry="TRY_ELEMENT_AT({map}, {key})",
    length="SIZE({})",
    keys="MAP_KEYS({})",
    index_of="ARRAY_POSITION({}, {})",
    # Its SQL has no function that opens a vector.
    unwrap=(
        "FROM_JSON(TO_JSON(NAMED_STRUCT('v', {})),"
        " 'v STRUCT<type: INT, size: INT, indices: ARRAY<INT>, values: ARRAY<DOUBLE>>').v"
    ),
    parse="TRY_PARSE_JSON({})",
    json_type="SUBSTR(TO_JSON({}), 1, 1)",
    json_types=("[", "{"),
    json_text="TRY_CAST({} AS STRING)",
    json_list="TRY_CAST({} AS ARRAY<VARIANT>)",
    json_map="TRY_CAST({} AS MAP<STRING, VARIANT>)",
    number="TRY_CAST({} AS DOUBLE)",
)

SNOWFLAKE = NestedSql(
    with_lambdas(
        "TRANSFORM({}, pe_item -> {})",
        rows="SELECT pe_items.value::TEXT AS pe_value FROM {relation}, LATERAL FLATTEN(INPUT => {texts}) AS pe_items",
        lookup="GET({values}, ARRAY_POSITION(TO_VARIANT({wanted}), {texts}))",
        joined="ARRAY_TO_STRING({texts}, {mark})",
        distinct="ARRAY_SIZE(ARRAY_DISTINCT(ARRAY_COMPACT({texts})))",
    ),
    item="GET({list}, {position})",
    entry="GET({map}, {key})",
    length="ARRAY_SIZE({})",
    keys="OBJECT_KEYS({})",
    parse="TRY_PARSE_JSON({})",
    to_json="TO_VARIANT({})",
    json_type="TYPEOF({})",
    json_types=("ARRAY", "OBJECT"),
    json_text="CAST({} AS TEXT)",
    json_list="AS_ARRAY({})",
    json_map="AS_OBJECT({})",
    number="TRY_TO_DOUBLE({})",
)

BIGQUERY = NestedSql(
    with_subqueries("UNNEST({list}) AS pe_item", joined="STRING_AGG({text}, {mark})"),
    item="({list})[SAFE_OFFSET({position})]",
    entry="({map})[{key}]",
    length="ARRAY_LENGTH({})",
    # It puts quotes around a key that holds more than letters and digits.
    keys="ARRAY(SELECT COALESCE(SAFE.PARSE_JSON(pe_key), TO_JSON(pe_key)) FROM UNNEST(JSON_KEYS({}, 1)) AS pe_key)",
    parse="SAFE.PARSE_JSON({}, wide_number_mode => 'round')",
    to_json="TO_JSON({})",
    json_type="JSON_TYPE({})",
    json_text="JSON_VALUE({})",
    json_list="JSON_QUERY_ARRAY({})",
    number="SAFE_CAST({} AS FLOAT64)",
)
