{# A subquery with a row for each two-class view of each row that is judged. See counts/views.py. #}
(SELECT
{% for name in carried %}
  pe_wide.{{ name }},
{% endfor %}
{% for name, value in unpivoted.items() %}
  {{ value }} AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
FROM (
SELECT pe_read.*{% for name, value in derived.items() %},
  {{ value }} AS {{ name }}{% endfor +%}
FROM (
SELECT {% include "state.sql" +%} AS pe_state
{%- for name, value in read.items() %},
  {{ value }} AS {{ name }}{% endfor +%}
{% include "from.sql" %}
) AS pe_read
WHERE pe_state IN ({{ states | join(", ") }}) AND {{ judged }}
) AS pe_wide
{% if numbers %}
CROSS JOIN ({{ numbers }}) AS pe_views
{% endif %}
) AS p
