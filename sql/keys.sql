{# How many rows one table has, how many of its keys occur more than once, how many have lost digits, and how many
   rows lack a part of the key. Those join nothing, so they do not repeat. #}
{% set rounded = key | map(attribute="rounded") | select | join(" OR ") %}
SELECT SUM(pe_total), SUM(CASE WHEN pe_total > 1{% for _ in key %} AND pe_part_{{ loop.index }} IS NOT NULL{% endfor %} THEN 1 ELSE 0 END), {{ "SUM(pe_rounded)" if rounded else 0 }},
  SUM(CASE WHEN {% for _ in key %}pe_part_{{ loop.index }} IS NULL{{ " OR " if not loop.last }}{% endfor %} THEN pe_total ELSE 0 END)
FROM (
SELECT {% for column in key %}{{ column.value }} AS pe_part_{{ loop.index }}, {% endfor %}COUNT(*) AS pe_total
{%- if rounded %}, COUNT(CASE WHEN {{ rounded }} THEN 1 END) AS pe_rounded{% endif +%}
{{ rows }}
GROUP BY {{ key | map(attribute="value") | join(", ") }}
) AS pe_keys {{ scan.dialect.suffix }}
