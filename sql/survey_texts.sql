{# For `explain`: the rows of each outcome for each value of each column, up to the `most` values of a column. #}
{% set total = "SUM(pe_count)" if scan.count else "COUNT(*)" %}
SELECT pe_column, pe_value, pe_outcome, pe_total
FROM (
SELECT pe_groups.*, DENSE_RANK() OVER (PARTITION BY pe_column ORDER BY pe_value) AS pe_rank
FROM (
{% if scan.dialect.grouping_sets and names | length > 1 %}
SELECT CASE{% for name in names %} WHEN GROUPING({{ name }}) = 0 THEN {{ loop.index0 }}{% endfor %} END AS pe_column,
  CASE{% for name in names %} WHEN GROUPING({{ name }}) = 0 THEN {{ name }}{% endfor %} END AS pe_value,
  pe_outcome, {{ total }} AS pe_total
FROM ({{ rows }}) AS pe_judged
GROUP BY GROUPING SETS ({% for name in names %}({{ name }}, pe_outcome){{ ", " if not loop.last }}{% endfor %})
{% else %}
SELECT pe_column, pe_value, pe_outcome, {{ total }} AS pe_total
FROM (
SELECT {{ column }} AS pe_column, {{ value }} AS pe_value, pe_outcome{{ ", pe_count" if scan.count }}
FROM ({{ rows }}) AS pe_judged {{ numbers }}
) AS pe_each
GROUP BY pe_column, pe_value, pe_outcome
{% endif %}
) AS pe_groups
) AS pe_ranked
WHERE pe_rank <= {{ most }} {{ scan.dialect.suffix }}
