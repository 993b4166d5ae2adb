{# For `errors`: whole rows whose prediction is wrong. No other query brings rows back.
   Where all of them have one `place` in the order, the engine can stop as soon as it has enough. #}
SELECT {{ shown | join(", ") }}
FROM ({{ rows }}) AS pe_judged
WHERE {{ wrong }}{{ " AND pe_count > 0" if scan.count }}
{% if place is none %}
ORDER BY pe_place{{ ", pe_id" if scan.id }}
{% else %}
  AND pe_place = {{ place }}
{% endif %}
LIMIT {{ most }} {{ scan.dialect.suffix }}
