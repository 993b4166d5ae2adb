{# DuckDB only: how many rows there are, and whether a key of whole numbers has as many distinct values as there
   are rows. A random sample may now hold one outside the range, which proves nothing. #}
SELECT COUNT(*), COUNT(*) = BIT_COUNT(BITSTRING_AGG({{ key }}, {{ low }}, {{ high }}) FILTER ({{ key }} BETWEEN {{ low }} AND {{ high }}))
{{ rows }}
