{# How many ids occur in more than one of the rows that are judged. #}
SELECT COUNT(*)
FROM (
SELECT pe_id
FROM (
SELECT {{ scan.other_id }} AS pe_id, {% include "state.sql" +%} AS pe_state
{% include "from.sql" %}
) AS pe_rows
WHERE pe_state = 0 AND pe_id IS NOT NULL
GROUP BY pe_id
HAVING COUNT(*) > 1
) AS pe_repeated {{ scan.dialect.suffix }}
