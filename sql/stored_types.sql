{# SQLite only: the types of the values that a column holds. #}
SELECT DISTINCT TYPEOF({{ ref.sql }}) FROM {{ ref.relation }} WHERE {{ ref.sql }} IS NOT NULL
