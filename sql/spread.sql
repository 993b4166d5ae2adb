{# For `init`: where the numbers of one column lie in the first rows, for each value of another. #}
SELECT pe_value, COUNT(*) AS pe_rows, MIN(pe_number) AS pe_low, AVG(pe_number) AS pe_mean, MAX(pe_number) AS pe_high
FROM (SELECT {{ column }} AS pe_value, {{ number }} AS pe_number FROM {{ relation }} LIMIT {{ rows }}) AS pe_first
WHERE pe_number IS NOT NULL
GROUP BY pe_value {{ suffix }}
