{# For `explain`: some measures of each value in the first rows, which tell how to read its column. #}
SELECT
{% for at in range(values | length) %}
  {%+ for measure in measures %}{{ measure.format("pe_x_" ~ at) }} AS pe_x_{{ at }}_{{ loop.index }}{{ ", " if not loop.last }}{% endfor %}{{ "," if not loop.last }}
{% endfor %}
FROM (
SELECT {% for value in values %}{{ value }} AS pe_x_{{ loop.index0 }}{{ ", " if not loop.last }}{% endfor +%}
{% include "from.sql" %}
LIMIT {{ rows }}
) AS pe_first {{ scan.dialect.suffix }}
