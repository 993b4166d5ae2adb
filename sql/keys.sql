{# How many rows one table has, how many of its keys occur more than once, how many have lost digits, how many rows
   lack a part of the key, and how many keys occur in several clusters. Rows without a key do not repeat.
   With `sizes`, there is a row for each group of keys that are alike. See counting/placeholders.py. #}
{% set rounded = key | map(attribute="rounded") | select | join(" OR ") %}
{% set present %}{% for _ in key %} AND pe_part_{{ loop.index }} IS NOT NULL{% endfor %}{% endset %}
SELECT SUM(pe_total) AS pe_1, SUM(CASE WHEN pe_total > 1{{ present }} THEN 1 ELSE 0 END) AS pe_2, {{ "SUM(pe_rounded)" if rounded else 0 }} AS pe_3,
  SUM(CASE WHEN {% for _ in key %}pe_part_{{ loop.index }} IS NULL{{ " OR " if not loop.last }}{% endfor %} THEN pe_total ELSE 0 END) AS pe_4,
  {{ "SUM(CASE WHEN pe_apart > 0%s THEN 1 ELSE 0 END)" % present if cluster else 0 }} AS pe_5
{%- if sizes %},
  pe_total, pe_odd, pe_mixed, COUNT(*) AS pe_number{% for _ in key %}, MIN({{ scan.dialect.cast("pe_part_%d" % loop.index, "TEXT") }}) AS pe_example_{{ loop.index }}{% endfor %}
{%- endif +%}
FROM (
SELECT {% for column in key %}{{ column.value }} AS pe_part_{{ loop.index }}, {% endfor %}COUNT(*) AS pe_total
{%- if rounded %}, COUNT(CASE WHEN {{ rounded }} THEN 1 END) AS pe_rounded{% endif %}
{%- if sizes %},
  {{ sizes.mixed }} AS pe_mixed, {{ sizes.odd }} AS pe_odd{% endif %}
{%- if cluster %}, MAX({{ cluster }}) - MIN({{ cluster }}) AS pe_apart{% endif +%}
{{ rows }}
GROUP BY {{ key | map(attribute="value") | join(", ") }}
) AS pe_keys {{ "GROUP BY pe_total, pe_odd, pe_mixed " if sizes else "" }}{{ scan.dialect.suffix }}
