{# For `errors`: whole rows whose prediction is wrong. No other query brings rows back. #}
SELECT {{ shown | join(", ") }}
FROM ({{ rows }}) AS pe_judged
WHERE {{ wrong }}{{ " AND pe_count > 0" if scan.count }}
ORDER BY pe_place{{ ", pe_id" if scan.id }}
LIMIT {{ most }} {{ scan.dialect.suffix }}
