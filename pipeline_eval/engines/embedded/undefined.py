"""Make DuckDB refuse a result that is no number, such as the root of -1.

Without `ieee_floating_point_ops`, most of its functions do so themselves. A macro stands in for each of the others.
"""

_STILL_NAN = {"pow": "a, b", "power": "a, b", "**": "a, b", "^": "a, b", "acosh": "a", "gamma": "a"}


def strict_macros(user_sql: str) -> dict[str, str]:
    """By its quoted name, the statement that creates each macro that the SQL may need."""
    macros = {}
    for name, arguments in _STILL_NAN.items():
        if name in user_sql.lower():
            value = f'system.main."{name}"({arguments})'
            checked = f"CASE WHEN ISNAN({value}) THEN ERROR('{name} is undefined outside its domain') ELSE {value} END"
            macros[f'"{name}"'] = f'CREATE TEMP MACRO "{name}"({arguments}) AS {checked}'
    return macros
