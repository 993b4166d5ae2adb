{# The rows of the window, with their true labels joined on. A row without a time is kept, to be reported. #}
FROM {{ scan.source }}
{% if scan.truth and joined | default(true) %}
LEFT JOIN {{ scan.truth }}
  ON {% for ours, theirs in scan.join %}{{ ours }} = {{ theirs }}{{ " AND " if not loop.last }}{% endfor %}{% if with_preview | default(false) and scan.outside %} AND NOT ({{ scan.outside }}){% endif +%}
{% endif %}
{% if scan.window %}
WHERE ({{ scan.window | join(" AND ") }}) OR {{ scan.time }} IS NULL{% if with_preview | default(false) %} OR ({{ scan.preview }}){% endif +%}
{% endif %}
