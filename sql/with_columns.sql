{# A named subquery with further columns, so that the statements that use them need not spell them out again. #}
(SELECT {{ alias }}.*{% for name, value in columns.items() %},
  {{ value }} AS {{ name }}{% endfor +%}
FROM {{ relation }}) AS {{ alias }}
