{# DuckDB only: one key that meets a condition. #}
SELECT pe_key
FROM (SELECT {{ value }} AS pe_key {{ rows }}) AS pe_keys
WHERE {{ condition }}
LIMIT 1
