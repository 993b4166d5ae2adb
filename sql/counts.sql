{# The one query that counts. It returns raw values and sums; every formula is in Python.
   Its keys and measures come from query/columns.py. #}
{% macro names(keys) %}{% for key in keys %}pe_{{ key.name }}{{ ", " if not loop.last }}{% endfor %}{% endmacro %}
{% macro measures() %}
{% for line in columns.lines %}
  {%+ for measure in line %}{{ measure.sql }} AS pe_{{ measure.name }}{{ ", " if not loop.last }}{% endfor %}{{ ",\n" if not loop.last }}
{%- endfor %}
{% endmacro %}
{% set always, slices = columns.always_grouped, scan.slices.values() | list %}
{% set scored = scan.models | selectattr("score") | list %}
{% set keyed = "pe_keys" if scored else "pe_rows" %}
WITH pe_rows AS (
SELECT
{% if scan.states %}
  {% include "state.sql" +%} AS pe_state,
{% endif %}
{% if scan.preview %}
  {{ scan.previewed }} AS pe_previewed,
{% endif %}
{% if scan.truth %}
  CASE WHEN {{ scan.truth_key[0].value }} IS NOT NULL THEN 1 END AS pe_found,
{% endif %}
{% for field in scan.fields %}
  {{ field.sql }} AS pe_{{ field.name }}{{ "," if not loop.last }}
{% endfor %}
{% set with_preview = scan.preview %}
{% include "from.sql" %}
)
{%- if scored %}, pe_keys AS (
SELECT pe_rows.*
{%- for model in scored if model.by_cutoff %},
  {{ model.prediction.sql }} AS pe_{{ model.prediction.name }}
{%- endfor %}
{% for bin in bins %},
{{ bin.sql }} AS pe_{{ bin.name }}
{%- endfor +%}
FROM pe_rows
)
{%- endif +%}
{% if sets | length == 1 %}
SELECT {{ names(always + slices) }},
{{ measures() }}
FROM {{ keyed }}
GROUP BY {{ names(always + optional) }}
{% elif scan.dialect.grouping_sets %}
SELECT {{ names(always + slices) }},
  {%+ for key in optional %}GROUPING(pe_{{ key.name }}) * {{ 2 ** loop.index0 }}{{ " + " if not loop.last }}{% endfor %} AS pe_layer,
{{ measures() }}
FROM {{ keyed }}
GROUP BY GROUPING SETS (
{% for keys in sets.values() %}
  ({{ names(always + keys) }}){{ "," if not loop.last }}
{% endfor %}
)
{% else %}
{% for number, keys in sets.items() %}
SELECT {{ names(always) }}, {% for key in slices %}{{ "NULL AS " if key not in keys }}pe_{{ key.name }}, {% endfor %}{{ number }} AS pe_layer,
{{ measures() }}
FROM {{ keyed }}
GROUP BY {{ names(always + keys) }}
{% if not loop.last %}
UNION ALL
{% endif %}
{% endfor %}
{% endif %}
LIMIT {{ limit }} {{ scan.dialect.suffix }}
