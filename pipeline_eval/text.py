"""Bytes into text, and text that is safe to show."""

import re
from collections.abc import Iterable

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CONTINUATION = "[€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ\xa0-\xbf]"  # The bytes 80 to BF in Windows-1252.
# A pattern for UTF-8 that was read as Windows-1252, such as ZÃ¼rich. It leaves out É and ß, which often end a word.
GARBLED = rf"^[\x00-\x7f]*(?:(?:[Â-ÅÎ-ÑØÙ]|[à-ï]{_CONTINUATION}|ð{_CONTINUATION}{{2}}){_CONTINUATION}[\x00-\x7f]*)+$"
_CONTROL = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def encoding_of(blocks: Iterable[bytes]) -> str:
    """The first of ENCODINGS that fits the first block that is not plain ASCII."""
    for block in blocks:
        if not block.isascii():
            from charset_normalizer import from_bytes

            fits = from_bytes(block, cp_isolation=ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
            return min((fit.encoding for fit in fits), key=ENCODINGS.index, default="utf_8")
    return "utf_8"


def visible(text: str) -> str:
    """One line of text, with line breaks, terminal escapes and direction overrides written as escapes."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL, lambda match: match[0].encode("unicode_escape").decode(), text)
