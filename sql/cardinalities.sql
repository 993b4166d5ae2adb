{# How many distinct values the first rows hold. It shapes the counting query, and finds ids given as labels. #}
SELECT COUNT(*) AS pe_1{% for field in fields %}, COUNT(DISTINCT pe_{{ field.name }}) AS pe_{{ loop.index + 1 }}{% endfor +%}
FROM (
SELECT {% for field in fields %}{{ field.sql }} AS pe_{{ field.name }}{{ ", " if not loop.last }}{% endfor +%}
{% include "from.sql" %}
LIMIT {{ rows }}
) AS pe_first {{ scan.dialect.suffix }}
