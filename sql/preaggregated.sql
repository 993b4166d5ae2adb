{# DuckDB only: what Polars computes in engines/embedded/preaggregate.py. It is shown with a result's query, so that one can run it. #}
CREATE TEMP VIEW {{ name }} AS SELECT {{ columns | join(", ") }}, COUNT(*) AS pe_repeats FROM {{ table }} GROUP BY ALL /* computed by Polars */
