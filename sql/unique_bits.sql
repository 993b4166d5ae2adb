{# DuckDB only: whether a key of whole numbers has as many distinct values as it has values. #}
SELECT COUNT({{ key }}) = BIT_COUNT(BITSTRING_AGG({{ key }}, {{ low }}, {{ high }}))
{{ rows }}
