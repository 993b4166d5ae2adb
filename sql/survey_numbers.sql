{# For `explain`: the rows of each outcome in narrow bins of each column of numbers, with the ends of each bin. #}
SELECT pe_column, pe_bin, pe_outcome, {{ "SUM(pe_count)" if scan.count else "COUNT(*)" }} AS pe_total,
  MIN(pe_value) AS pe_low, MAX(pe_value) AS pe_high
FROM (
SELECT pe_each.*,
  CASE WHEN pe_value > 0 THEN 2 * FLOOR(pe_fineness * LN(pe_value))
    WHEN pe_value < 0 THEN 2 * FLOOR(pe_fineness * LN(-pe_value)) + 1
    WHEN pe_value = 0 THEN 0.5 END AS pe_bin
FROM (
SELECT {{ column }} AS pe_column, {{ value }} AS pe_value, {{ fineness }} AS pe_fineness,
  pe_outcome{{ ", pe_count" if scan.count }}
FROM ({{ rows }}) AS pe_judged {{ numbers }}
) AS pe_each
) AS pe_binned
GROUP BY pe_column, pe_bin, pe_outcome {{ scan.dialect.suffix }}
