"""Numbers as people read them."""

import math
from fractions import Fraction

Number = int | Fraction | float


def amount(value: Number) -> str:
    """A count, a weight or a cost."""
    if value == (whole := int(value)):
        return f"{whole:,}"
    return f"{float(value):,.2f}" if abs(float(value)) >= 1 else f"{float(value):.3g}"


def figure(value: Number, *, percent: bool, unlike: Number | None = None) -> str:
    """Three significant digits, or as many as it takes not to look like the limit `unlike`, or like 100%."""
    scale = 100 if percent else 1
    number = float(value) * scale
    others = (scale,) if unlike is None else (scale, float(unlike) * scale)
    places = max(2 - math.floor(math.log10(abs(number))) if number else 0, 0 if percent else 2)
    near = [other for other in others if 0 < abs(number - other) <= 10.0**-places]
    for more in range(places, places + 9) if near else ():
        if all(round(number, more) != round(other, more) for other in near):
            places = more
            break
    text = f"{number:,.{places}f}"
    return (text.rstrip("0").removesuffix(".") if "." in text else text) + ("%" if percent else "")


def plural(n: int, noun: str) -> str:
    return f"1 {noun}" if n == 1 else f"{n:,} {noun}s"


def sentence(text: str) -> str:
    """The product's own words, with a capital and a full stop."""
    return text[:1].upper() + text[1:] + ("" if text[-1:] in ".?!:…" else ".")
