{# DuckDB only: the keys of the first objects of some JSON files, and whether each holds lists or objects there. #}
SELECT key, BOOL_OR(type IN ('ARRAY', 'OBJECT'))
FROM (
SELECT json AS pe_record FROM read_json_objects({{ files }}, format = 'auto', compression = 'none', hive_partitioning = false) LIMIT 2000
), json_each(pe_record)
WHERE key IS NOT NULL
GROUP BY key
