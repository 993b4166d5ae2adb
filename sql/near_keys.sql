{# How many predictions join nothing, but would under `match: loose`. It groups, since not every engine can join on
   an expression without comparing all pairs of rows. Where labels are corrected, one that joins may miss a later
   row too, so it counts if its key has several spellings. #}
{% macro side(key, condition, is_prediction) %}
SELECT
{% for column in key %}
  {{ column.bare_text or scan.dialect.any_type.format(column.value) }} AS pe_text_{{ loop.index }},
{% if corrected and column.bare_text %}
  {{ column.value }} AS pe_spelling_{{ loop.index }},
{% endif %}
{% endfor %}
  CASE WHEN {% for column in key %}{{ column.value }} IS NOT NULL AND {% endfor %}{{ condition }} THEN {{ is_prediction }} END AS pe_side
{%- endmacro %}
SELECT SUM(pe_predictions) AS pe_1
FROM (
SELECT SUM(pe_side) AS pe_predictions
FROM (
{{ side(scan.key, "1 = 1" if corrected else scan.truth_key[0].value ~ " IS NULL", 1) }}
{% include "from.sql" %}
UNION ALL
{{ side(scan.truth_key, "1 = 1", 0) }}
FROM {{ scan.whole_truth }}
) AS pe_both
WHERE pe_side IS NOT NULL
GROUP BY {% for column in scan.key %}{% set text, dialect = "pe_text_%d" % loop.index, scan.dialect %}
{% if column.bare_text %}{% include "loose_key.sql" %}{% else %}{{ text }}{% endif %}{{ ", " if not loop.last }}
{% endfor %}
HAVING MIN(pe_side) = 0
{% if corrected %}
  AND (1 = 0{% for column in scan.key %}{% if column.bare_text %} OR MIN(pe_spelling_{{ loop.index }}) <> MAX(pe_spelling_{{ loop.index }}){% endif %}{% endfor %})
{% endif %}
) AS pe_near {{ scan.dialect.suffix }}
