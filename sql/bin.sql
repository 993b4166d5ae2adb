{# A key that near scores share: log-odds for probabilities, the logarithm for the rest. Only the lowest and highest
   score of each key come back, so results do not depend on how an engine rounds here. #}
{% set s = "pe_" ~ score %}
CASE
{%- for low, high, scale in ranges %} WHEN {{ s }} BETWEEN {{ low }} AND {{ high }} THEN FLOOR(({{ s }} - {{ low }}) * {{ scale }}) + {{ loop.index * 1000000 }}
{%- else %} WHEN {{ s }} > 0 AND {{ s }} < 1 THEN FLOOR({{ fineness }} * LN({{ s }} / (1 - {{ s }})))
    WHEN {{ s }} > 1 THEN FLOOR({{ fineness }} * LN({{ s }})) + 2000000
    WHEN {{ s }} < 0 THEN FLOOR({{ fineness }} * LN(-{{ s }})) - 2000000
    ELSE {{ s }} + 1000000
{%- endfor %} END
