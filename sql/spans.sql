{# For `explain`: the lowest and the highest of each column of numbers. #}
SELECT {% for name in names %}MIN({{ name }}) AS {{ name }}_low, MAX({{ name }}) AS {{ name }}_high{{ ", " if not loop.last }}{% endfor +%}
FROM ({{ rows }}) AS pe_judged {{ scan.dialect.suffix }}
