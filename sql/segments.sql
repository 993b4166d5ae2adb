{# For `explain`: several tables of counts at once. A row has a cell in each table whose conditions it meets. #}
{% set amounts = (", pe_count" if scan.count else "") ~ (", pe_weight" if scan.weight else "") %}
SELECT pe_cell{% for measure in measures %}, {{ measure.sql }} AS pe_sum_{{ loop.index }}{% endfor +%}
FROM (
SELECT {{ cell }} AS pe_cell{{ amounts }}
FROM (
SELECT CASE WHEN {{ error }} THEN 1 ELSE 0 END AS pe_error{{ amounts }}
{%- for name, level in levels.items() %},
  {{ level }} AS {{ name }}{% endfor +%}
FROM ({{ rows }}) AS pe_judged
WHERE {{ counted }}
) AS pe_levels {{ numbers }}
{% if taken %}
WHERE NOT (({{ taken | join(") OR (") }}))
{% endif %}
) AS pe_cells
GROUP BY pe_cell {{ scan.dialect.suffix }}
