{# A value in the first row that meets a condition, to learn what a nested column holds. #}
SELECT {{ value }} AS pe_value
FROM {{ relation }}
WHERE {{ condition }}
LIMIT 1 {{ dialect.suffix }}
