{# For `init`: the commonest pairs of values of two columns in the first rows. #}
SELECT pe_one, pe_other, COUNT(*) AS pe_rows
FROM (SELECT {{ one }} AS pe_one, {{ other }} AS pe_other FROM {{ relation }} LIMIT {{ rows }}) AS pe_first
GROUP BY pe_one, pe_other
ORDER BY pe_rows DESC, pe_one, pe_other
LIMIT {{ most }} {{ suffix }}
