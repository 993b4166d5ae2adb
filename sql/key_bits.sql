{# DuckDB only: how many rows there are, and whether a key of whole numbers has as many distinct values as it has
   values. A random sample may now hold one outside the range, which proves nothing. #}
SELECT COUNT(*), COUNT({{ key }}) = BIT_COUNT(BITSTRING_AGG({{ key }}, {{ low }}, {{ high }}) FILTER ({{ key }} BETWEEN {{ low }} AND {{ high }}))
{{ rows }}
