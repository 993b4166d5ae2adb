{# How many of the truth's keys some prediction has. #}
{% set key = scan.truth_key | map(attribute="value") | list %}
SELECT COUNT(pe_part)
FROM (
SELECT {{ key[0] }} AS pe_part
{% include "from.sql" %}
GROUP BY {{ key | join(", ") }}
) AS pe_keys {{ scan.dialect.suffix }}
