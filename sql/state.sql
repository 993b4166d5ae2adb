{# What becomes of a row: 0 if it is simply counted, else the number of the first state whose condition it meets. #}
{% if scan.states %}
CASE
{%- for number, condition in scan.states %} WHEN {{ condition }} THEN {{ number }}{% endfor %} ELSE 0 END
{%- else %}0{% endif %}
