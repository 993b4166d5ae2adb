{# SQLite only: the types of the values that a column holds. #}
SELECT DISTINCT TYPEOF({{ place.sql }}) FROM {{ place.relation }} WHERE {{ place.sql }} IS NOT NULL
