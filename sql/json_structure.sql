{# DuckDB only: the types within a JSON column over all its rows, and whether a number may be too long for 64 bits. #}
SELECT JSON_GROUP_STRUCTURE(pe_example), BOOL_OR(pe_long)
FROM (
SELECT ANY_VALUE({{ column }}) AS pe_example, BOOL_OR(REGEXP_MATCHES({{ column }}, '\d{19}')) AS pe_long
FROM {{ table }}
GROUP BY JSON_STRUCTURE({{ column }})
)
