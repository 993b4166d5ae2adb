{# DuckDB only: two texts of a column that spell one fraction, such as 1.1 and 1.10, if there are any. #}
SELECT MIN(pe_text), MAX(pe_text)
FROM (SELECT DISTINCT TRIM({{ column }}) AS pe_text FROM {{ table }})
WHERE {{ fraction }}
GROUP BY TRY_CAST(pe_text AS DOUBLE)
HAVING COUNT(*) > 1
LIMIT 1
