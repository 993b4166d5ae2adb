{# How many of the truth's keys have lost digits, and how many of its rows lack a part of the key. #}
{% set rounded = scan.truth_key | map(attribute="rounded") | select | join(" OR ") or "1 = 0" %}
{% set missing = scan.truth_key | map(attribute="value") | join(" IS NULL OR ") ~ " IS NULL" %}
SELECT COUNT(CASE WHEN {{ rounded }} THEN 1 END) AS pe_1, COUNT(CASE WHEN {{ missing }} THEN 1 END) AS pe_2
FROM {{ scan.whole_truth }}
WHERE {{ rounded }} OR {{ missing }} {{ scan.dialect.suffix }}
