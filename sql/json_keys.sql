{# DuckDB only: the keys of each JSON file's objects, and for each of some pointers whether it leads to a list or an
   object in any of them. Keys are joined into text, which is quicker to group by than a list. #}
SELECT filename, UNNEST(STRING_SPLIT(pe_keys, CHR(0))), pe_nested
FROM (
SELECT filename, LIST_AGGR(JSON_KEYS(json), 'string_agg', CHR(0)) AS pe_keys,
  [{% for pointer in pointers %}BOOL_OR(JSON_TYPE(json, {{ pointer }}) IN ('ARRAY', 'OBJECT')){{ ", " if not loop.last }}{% endfor %}] AS pe_nested
FROM read_json_objects({{ files }}, format = 'auto', compression = 'none', hive_partitioning = false)
GROUP BY filename, pe_keys
)
