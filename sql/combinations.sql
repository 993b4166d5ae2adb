{# The engine's own spelling of each combination of some keys, for later queries to name them by. #}
SELECT {{ keys | join(", ") }}
FROM ({{ rows }}) AS pe_judged
GROUP BY {{ keys | join(", ") }} {{ scan.dialect.suffix }}
