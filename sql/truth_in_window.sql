{# The rows of the truth whose key a prediction in the window has. An index finds them without a scan. #}
(SELECT t.*
FROM {{ scan.truth }}
JOIN (
SELECT DISTINCT {% for ours, _ in scan.join %}{{ ours }} AS pe_part_{{ loop.index }}{{ ", " if not loop.last }}{% endfor +%}
{% include "from.sql" %}
) AS pe_wanted
  ON {% for _, theirs in scan.join %}pe_wanted.pe_part_{{ loop.index }} = {{ theirs }}{{ " AND " if not loop.last }}{% endfor +%}
) AS t
