{# The truth as it was known at a moment: each key's latest row up to then. Of rows that tie, one of each kind is kept,
   so that the check of the keys finds those that differ. A label without a time comes first, to be reported, and a
   row with neither comes last, as a case that is still open. #}
{% set key = scan.truth_key | map(attribute="value") | list %}
{% set rank %}CASE WHEN {{ time }} IS NOT NULL THEN 1 WHEN {{ has_label }} THEN 0 ELSE 2 END{% endset %}
(SELECT * FROM (
SELECT t.*,
  RANK() OVER (PARTITION BY {{ key | join(", ") }} ORDER BY {{ rank }}, {{ time }} DESC) AS pe_newest,
  ROW_NUMBER() OVER (PARTITION BY {{ key | join(", ") }}, {{ time }}{% for value in values %}, CASE WHEN {{ time }} IS NOT NULL THEN {{ value }} END{% endfor %} ORDER BY {{ rank }}) AS pe_copy
FROM {{ truth }}
WHERE {{ time }} <= {{ as_of }} OR {{ time }} IS NULL
) AS t
WHERE (t.pe_newest = 1 AND t.pe_copy = 1){% for part in key %} OR {{ part }} IS NULL{% endfor +%}
) AS t
