{# How many distinct values the first rows hold. It shapes the counting query, and finds ids given as labels. #}
SELECT COUNT(*) AS pe_total{% for field in fields %}, COUNT(DISTINCT pe_{{ field.name }}) AS pe_{{ field.name }}_values{% endfor +%}
FROM (
SELECT {% for field in fields %}{{ field.sql }} AS pe_{{ field.name }}{{ ", " if not loop.last }}{% endfor +%}
{% include "from.sql" %}
LIMIT {{ rows }}
) AS pe_first {{ scan.dialect.suffix }}
