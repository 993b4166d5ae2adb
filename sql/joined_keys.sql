{# How many rows of the truth have a key that some prediction has. #}
{% set joined = false %}
SELECT COUNT(*) AS pe_1
FROM {% include "truth_in_window.sql" %} {{ scan.dialect.suffix }}
