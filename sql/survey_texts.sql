{# For `explain`: the rows of each outcome for each value of each column, up to the `most` values of a column. #}
SELECT pe_column, pe_value, pe_outcome, pe_total
FROM (
SELECT pe_groups.*, DENSE_RANK() OVER (PARTITION BY pe_column ORDER BY pe_value) AS pe_rank
FROM (
SELECT pe_column, pe_value, pe_outcome, {{ "SUM(pe_count)" if scan.count else "COUNT(*)" }} AS pe_total
FROM (
SELECT {{ column }} AS pe_column, {{ value }} AS pe_value, pe_outcome{{ ", pe_count" if scan.count }}
FROM ({{ rows }}) AS pe_judged {{ numbers }}
) AS pe_each
GROUP BY pe_column, pe_value, pe_outcome
) AS pe_groups
) AS pe_ranked
WHERE pe_rank <= {{ most }} {{ scan.dialect.suffix }}
