{# A subquery with a row for each two-class view of each row that is judged. See counts/views.py.
   With `sums`, the rows of each slice are added up first, and each cell of each view becomes a row. #}
(SELECT
{% for name in carried %}
  pe_wide.{{ name }},
{% endfor %}
{% for name, value in unpivoted.items() %}
  {{ value }} AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
FROM (
{% if sums %}
SELECT {% for name in carried %}{{ name }}, {% endfor %}COUNT(*) AS pe_v_rows{% for name, value in sums.items() %},
  SUM({{ value }}) AS {{ name }}{% endfor +%}
FROM ({% include "judged.sql" +%}) AS pe_judged
{% if carried %}
GROUP BY {{ carried | join(", ") }}
{% endif %}
{% else %}
{% include "judged.sql" +%}
{% endif %}
) AS pe_wide
{% if numbers %}
CROSS JOIN ({{ numbers }}) AS pe_views
{% endif %}
) AS p
