{# How many keys occur more than once in one table. A key with a missing part joins nothing, so it does not count. #}
SELECT COUNT(*)
FROM (
SELECT COUNT(*) AS pe_total
{{ rows }}
GROUP BY {{ keys | join(", ") }}
HAVING COUNT(*) > 1{% for key in keys %} AND COUNT({{ key }}) > 0{% endfor +%}
) AS pe_repeated {{ scan.dialect.suffix }}
