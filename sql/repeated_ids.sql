{# How many ids occur in more than one of the rows that are judged or, under `cluster`, in more than one cluster. #}
SELECT COUNT(*) AS pe_1
FROM (
SELECT pe_id
FROM (
SELECT {{ scan.other_id }} AS pe_id, {% if scan.cluster %}{{ scan.cluster.sql }} AS pe_cluster, {% endif %}{% include "state.sql" +%} AS pe_state
{% include "from.sql" %}
) AS pe_rows
WHERE pe_state = 0 AND pe_id IS NOT NULL
GROUP BY pe_id
HAVING {{ "MAX(pe_cluster) > MIN(pe_cluster)" if scan.cluster else "COUNT(*) > 1" }}
) AS pe_repeated {{ scan.dialect.suffix }}
