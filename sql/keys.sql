{# How many rows one table has, how many of its keys occur more than once, and how many have lost digits.
   A key with a missing part joins nothing, so it does not repeat. #}
{% set rounded = key | map(attribute="rounded") | select | join(" OR ") %}
SELECT SUM(pe_total), SUM(CASE WHEN pe_total > 1{% for _ in key %} AND pe_part_{{ loop.index }} IS NOT NULL{% endfor %} THEN 1 ELSE 0 END), {{ "SUM(pe_rounded)" if rounded else 0 }}
FROM (
SELECT {% for column in key %}{{ column.value }} AS pe_part_{{ loop.index }}, {% endfor %}COUNT(*) AS pe_total
{%- if rounded %}, COUNT(CASE WHEN {{ rounded }} THEN 1 END) AS pe_rounded{% endif +%}
{{ rows }}
GROUP BY {{ key | map(attribute="value") | join(", ") }}
) AS pe_keys {{ scan.dialect.suffix }}
