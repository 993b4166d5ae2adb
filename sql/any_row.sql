{# One row if some row of the window meets a condition, and else none. #}
SELECT 1 AS pe_1
FROM (
SELECT CASE WHEN {{ condition }} THEN 1 ELSE 0 END AS pe_meets
{% include "from.sql" %}
) AS pe_rows
WHERE pe_meets = 1
LIMIT 1 {{ scan.dialect.suffix }}
