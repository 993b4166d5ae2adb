{# For `init`: a few lists and records, whose shape says what they hold. #}
SELECT {% for column in columns %}{{ column }} AS pe_{{ loop.index }}{{ ", " if not loop.last }}{% endfor +%}
FROM {{ relation }}
LIMIT {{ most }} {{ suffix }}
