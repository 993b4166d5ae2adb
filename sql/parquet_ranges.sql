{# DuckDB only: from the statistics of Parquet files, the range of each column of whole numbers or booleans. #}
{% macro whole(text) %}COALESCE(TRY_CAST({{ text }} AS BIGINT), TRY_CAST({{ text }} AS BOOLEAN)::BIGINT){% endmacro %}
SELECT path_in_schema, MIN({{ whole("stats_min_value") }}) AS pe_low, MAX({{ whole("stats_max_value") }}) AS pe_high,
  SUM(row_group_num_rows), MAX(row_group_num_rows)
FROM parquet_metadata({{ files }})
GROUP BY path_in_schema
HAVING pe_low <= pe_high
