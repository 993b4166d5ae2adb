{# The truth as it was known at a moment: each key's latest row up to then. Of rows that tie, one of each kind is kept,
   so that the check of the keys finds those that differ. A label without a time comes first, to be reported, and a
   row with neither comes last, as a case that is still open. #}
{% set key = scan.truth_key | map(attribute="value") | list %}
(SELECT * FROM (
SELECT t.*,
  RANK() OVER (PARTITION BY {{ key | join(", ") }} ORDER BY CASE WHEN {{ time }} IS NOT NULL THEN 1 WHEN {{ has_label }} THEN 0 ELSE 2 END, {{ time }} DESC) AS pe_newest,
  ROW_NUMBER() OVER (PARTITION BY {{ (key + [time] + values) | join(", ") }} ORDER BY {{ time }}) AS pe_copy
FROM {{ truth }}
WHERE {{ time }} <= {{ as_of }} OR {{ time }} IS NULL
) AS t
WHERE (t.pe_newest = 1 AND t.pe_copy = 1){% for part in key %} OR {{ part }} IS NULL{% endfor +%}
) AS t
