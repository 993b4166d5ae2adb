{# Several queries of one row each as one statement. #}
SELECT {% for query in queries %}{% set at = loop.index %}{% for n in range(1, query.width + 1) %}pe_of_{{ at }}.pe_{{ n }} AS pe_{{ at }}_{{ n }}{{ ", " if not loop.last }}{% endfor %}{{ ",\n  " if not loop.last }}{% endfor +%}
{% for query in queries %}
{{ "FROM" if loop.first else "CROSS JOIN" }} (
{{ query.sql }}
) AS pe_of_{{ loop.index }}
{% endfor %}
