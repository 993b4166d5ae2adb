{# What keys share that differ only in Unicode form, the spelling of a number or a UUID, or leading zeros. `text`
   is in lower case, without spaces. #}
{% set number = dialect.cast(text, "DOUBLE") %}
{% macro is(pattern) %}{{ dialect.without.format(text, dialect.literal("^%s$" % pattern)) }} = ''{% endmacro %}
{% set plain %}
CASE WHEN {{ text }} LIKE '________-____-____-____-____________' THEN REPLACE({{ text }}, '-', '')
    WHEN {{ text }} NOT LIKE '%.%' AND {{ text }} NOT LIKE '%,%' AND {{ text }} NOT LIKE '_e%' THEN {{ text }}
    WHEN {{ is("[1-9]([.][0-9]+)?e[+]?(0?[0-9]|1[0-5])") }}
      THEN CASE WHEN {{ number }} = FLOOR({{ number }}) THEN {{ dialect.cast(dialect.cast(number, "BIGINT"), "TEXT") }} ELSE {{ text }} END
    WHEN {{ is("[0-9]{1,3}(,[0-9]{3})+") }} THEN REPLACE({{ text }}, ',', '')
    WHEN {{ is("[+-]?[0-9]*[.,][0-9]*") }} THEN {{ dialect.without.format(text, dialect.literal("[.,]?0*$")) }}
    ELSE {{ text }} END
{%- endset %}
{{ dialect.composed_text.format(dialect.without.format(plain, dialect.literal("^[+0]+"))) }}
