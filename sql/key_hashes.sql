{# DuckDB only: how many rows there are, and whether each has a whole key with a hash of its own. Hashes take less
   time and memory to tell apart than text. #}
SELECT COUNT(*), COUNT(*) = COUNT(DISTINCT pe_hash)
FROM (
SELECT CASE WHEN {% for column in key %}{{ column.value }} IS NOT NULL{{ " AND %s IS NOT TRUE" % column.rounded if column.rounded }}{{ " AND " if not loop.last }}{% endfor +%}
  THEN HASH({{ key | map(attribute="value") | join(", ") }}) END AS pe_hash
{{ rows }}
)
