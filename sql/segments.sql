{# For `explain`: several tables of counts at once. A row has a cell, numbered from 1, in each table whose conditions it
   meets. #}
{% set amounts = (", pe_count" if scan.count else "") ~ (", pe_weight" if scan.weight else "") %}
SELECT {% for cell in cells %}COALESCE(pe_cell_{{ loop.index }}, 0){{ " + " if not loop.last }}{% endfor %} AS pe_cell
{%- for measure in measures %}, {{ measure.sql }} AS pe_{{ measure.name }}{% endfor +%}
FROM (
SELECT {% for cell in cells %}{{ cell }} AS pe_cell_{{ loop.index }}{{ ",\n  " if not loop.last }}{% endfor %}{{ amounts }}
FROM (
SELECT CASE WHEN {{ error }} THEN 1 ELSE 0 END AS pe_error{{ amounts }}
{%- for name, level in levels.items() %},
  {{ level }} AS {{ name }}{% endfor +%}
FROM ({{ rows }}) AS pe_judged
WHERE {{ counted }} AND {{ condition }}
) AS pe_levels {{ numbers }}
) AS pe_cells
{% if cells | length == 1 %}
GROUP BY pe_cell_1
{%- else %}
GROUP BY GROUPING SETS ({% for cell in cells %}(pe_cell_{{ loop.index }}){{ ", " if not loop.last }}{% endfor %})
{%- endif %} {{ scan.dialect.suffix }}
