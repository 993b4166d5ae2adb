{# The distinct values of a column of joined labels, from which the labels themselves are found. #}
SELECT DISTINCT {{ value }} AS pe_value
FROM {{ relation }}
LIMIT {{ most }} {{ dialect.suffix }}
