{# The rows that a gate has judged: values that are `read` from the tables, and others `derived` from those. #}
SELECT pe_read.*{% for name, value in derived.items() %},
  {{ value }} AS {{ name }}{% endfor +%}
FROM (
SELECT {% include "state.sql" +%} AS pe_state
{%- for name, value in read.items() %},
  {{ value }} AS {{ name }}{% endfor +%}
{% include "from.sql" %}
) AS pe_read
WHERE pe_state IN ({{ states | join(", ") }}) AND {{ condition }}
