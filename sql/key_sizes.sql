{# How many keys have each number of rows, with one of them as an example. Keys are told apart by whether they are
   written like no id (1 for 0 and `pending`, 2 for -5 and 9999), and by whether their rows differ in the actual label. #}
{% macro text(sql) %}{{ scan.dialect.cast(sql, "TEXT") }}{% endmacro %}
SELECT pe_total, pe_odd, pe_mixed, COUNT(*) AS pe_keys{% for _ in scan.key %}, MIN(pe_part_{{ loop.index }}) AS pe_example_{{ loop.index }}{% endfor +%}
FROM (
SELECT pe_grouped.*, CASE
{% for _ in scan.key %}
{% set part = text("pe_part_%d" % loop.index) %}
  WHEN {{ part }} LIKE '-%' OR ({{ part }} LIKE '9999%' AND REPLACE({{ part }}, '9', '') = '') THEN 2
{% endfor %}
  WHEN {% for _ in scan.key %}{% set part = text("pe_part_%d" % loop.index) %}{% for digit in range(1, 10) %}{{ part }} NOT LIKE '%{{ digit }}%'{{ " AND " if not loop.last }}{% endfor %}{{ " AND " if not loop.last }}{% endfor %} THEN 1
  ELSE 0 END AS pe_odd
FROM (
SELECT {% for column in scan.key %}{{ column.value }} AS pe_part_{{ loop.index }}, {% endfor %}COUNT(*) AS pe_total,
  {%+ if label %}CASE WHEN MIN({{ label }}) <> MAX({{ label }}) THEN 1 ELSE 0 END{% else %}0{% endif %} AS pe_mixed
{% set joined = false %}
{% include "from.sql" %}
GROUP BY {{ scan.key | map(attribute="value") | join(", ") }}
) AS pe_grouped
WHERE {% for _ in scan.key %}pe_part_{{ loop.index }} IS NOT NULL{{ " AND " if not loop.last }}{% endfor +%}
) AS pe_sized
GROUP BY pe_total, pe_odd, pe_mixed {{ scan.dialect.suffix }}
