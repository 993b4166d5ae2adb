{# The one query that counts. It returns raw values and sums; every formula is in Python. #}
{% set times = "pe_count * " if "count" in scan.fields else "" %}
{% set weighted = "pe_weight * " if "weight" in scan.fields else "" %}
{% macro measures() %}
{% for score in scores %}
  MIN(pe_{{ score }}) AS pe_{{ score }}_low, MAX(pe_{{ score }}) AS pe_{{ score }}_high,
{% endfor %}
  {{ "SUM(pe_count)" if times else "COUNT(*)" }} AS pe_total
{%- if weighted %},
  SUM({{ times }}pe_weight) AS pe_total_weight, SUM({{ times }}pe_weight * pe_weight) AS pe_total_square
{%- endif %}
{% for cost in costs %},
  COALESCE(SUM({{ times }}{{ weighted }}pe_{{ cost }}), 0) AS pe_{{ cost }}_sum,
  COALESCE(SUM({{ times }}{{ weighted * 2 }}pe_{{ cost }} * pe_{{ cost }}), 0) AS pe_{{ cost }}_square,
  COUNT(*) - COUNT(pe_{{ cost }}) AS pe_{{ cost }}_unusable
{%- endfor %}
{% if scan.key %},
  COUNT(*) AS pe_read
{%- endif %}
{% if scan.truth %},
  COUNT(pe_found) AS pe_joined
{%- endif %}
{% if "id" in scan.fields %},
  MIN(pe_id) AS pe_id_low, MAX(pe_id) AS pe_id_high
{%- endif %}
{% endmacro %}
{% macro names(keys) %}{% for key in keys %}pe_{{ key }}{{ ", " if not loop.last }}{% endfor %}{% endmacro %}
{% set keyed = "pe_keys" if predictions else "pe_rows" %}
WITH pe_rows AS (
SELECT
{% if "state" in labels %}
  {% include "state.sql" +%} AS pe_state,
{% endif %}
{% if scan.truth %}
  CASE WHEN {{ scan.truth_key[0].value }} IS NOT NULL THEN 1 END AS pe_found,
{% endif %}
{% for role, field in scan.fields.items() %}
  {{ field.sql }} AS pe_{{ role }}{{ "," if not loop.last }}
{% endfor %}
{% include "from.sql" %}
)
{%- if predictions %}, pe_keys AS (
SELECT pe_rows.*
{%- for role, (score, cutoff) in predictions.items() %},
  CASE WHEN pe_{{ score }} >= {{ cutoff }} THEN 1 WHEN pe_{{ score }} < {{ cutoff }} THEN 0 END AS pe_{{ role }}
{%- endfor %}
{% for name, bin in bins.items() %},
  {% include "bin.sql" +%} AS pe_{{ name }}
{%- endfor +%}
FROM pe_rows
)
{%- endif +%}
{% if sets | length == 1 %}
SELECT {{ names(labels + slices) }},
{{ measures() }}
FROM {{ keyed }}
GROUP BY {{ names(labels + optional) }}
{% elif scan.dialect.grouping_sets %}
SELECT {{ names(labels + slices) }},
  {%+ for key in optional %}GROUPING(pe_{{ key }}) * {{ 2 ** loop.index0 }}{{ " + " if not loop.last }}{% endfor %} AS pe_layer,
{{ measures() }}
FROM {{ keyed }}
GROUP BY GROUPING SETS (
{% for keys in sets.values() %}
  ({{ names(labels + keys) }}){{ "," if not loop.last }}
{% endfor %}
)
{% else %}
{% for number, keys in sets.items() %}
SELECT {{ names(labels) }}, {% for key in slices %}{{ "NULL AS " if key not in keys }}pe_{{ key }}, {% endfor %}{{ number }} AS pe_layer,
{{ measures() }}
FROM {{ keyed }}
GROUP BY {{ names(labels + keys) }}
{% if not loop.last %}
UNION ALL
{% endif %}
{% endfor %}
{% endif %}
LIMIT {{ limit }} {{ scan.dialect.suffix }}
