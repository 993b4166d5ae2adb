{# Whether a key is written like no id: 1 for 0 and `pending`, 2 for -5 and 9999, and else 0. It is 3 if it repeats
   and is one of some `words`, and NULL if it is missing. #}
CASE WHEN {{ key | map(attribute="value") | join(" IS NULL OR ") }} IS NULL THEN NULL
{% for part in texts %}
  WHEN COUNT(*) > 1 AND LOWER(TRIM({{ part }})) IN ({{ words }}) THEN 3
{% endfor %}
{% for part in texts %}
  WHEN {{ part }} LIKE '-%' OR ({{ part }} LIKE '9999%' AND REPLACE({{ part }}, '9', '') = '') THEN 2
{% endfor %}
  WHEN {% for part in texts %}{% for digit in range(1, 10) %}{{ part }} NOT LIKE '%{{ digit }}%' AND {% endfor %}{% endfor %}1 = 1 THEN 1
  ELSE 0 END
