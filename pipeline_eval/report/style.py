"""Holds the colours of a report, and turns its style sheet into the inline styles that mail clients keep."""

import re

# Light and dark.
PALETTE = {
    "paper": ("#ffffff", "#11151c"), "ground": ("#f4f6f9", "#1b212b"), "line": ("#e1e5eb", "#2c3542"),
    "ink": ("#151d29", "#e9edf3"), "muted": ("#566274", "#a0abbb"),
    "accent": ("#2559c7", "#84aefc"), "accent-tint": ("#dde8fb", "#213456"),
    "pass": ("#11693c", "#6bd79b"), "pass-tint": ("#e6f5ec", "#13291f"), "pass-soft": ("#86c9a2", "#33875a"),
    "fail": ("#b5212b", "#ff9a96"), "fail-tint": ("#fdeeee", "#321a1d"), "fail-soft": ("#f0a9a9", "#94434a"),
    "unsure": ("#825200", "#f3c461"), "unsure-tint": ("#fff5dc", "#2e2512"), "unsure-soft": ("#ebc671", "#876a25"),
    "waived": ("#5b3db8", "#bfaefc"), "waived-tint": ("#f1edfd", "#252040"), "waived-soft": ("#c3b5f0", "#5d4e9f"),
    "plain": ("#46536a", "#b4bfd0"), "plain-tint": ("#eef1f6", "#1e2531"), "plain-soft": ("#bcc5d3", "#4b576a"),
    "allowed": ("#cdebd8", "#1d4630"), "track": ("#eceff3", "#252d39"),
    "right1": ("#eff4fe", "#172136"), "right2": ("#dbe7fc", "#1a2c50"), "right3": ("#bcd2f8", "#1e3a70"),
    "right4": ("#92b5f2", "#234a94"), "right5": ("#2a5fce", "#2c5ec4"),
    "wrong1": ("#fff5ec", "#2a2019"), "wrong2": ("#ffe4cc", "#42291a"), "wrong3": ("#fdc9a0", "#633619"),
    "wrong4": ("#f7a468", "#864317"), "wrong5": ("#b8480d", "#ad4d12"),
}  # fmt: skip
_VARIABLE = re.compile(r"var\(--([\w-]+)\)")


def inlined(html: str, sheet: str) -> str:
    """HTML with each class's rule as a `style`, and dark colours in its head for the clients that read them.

    The sheet has only rules for one class each. Users' text is escaped, so it never holds `class="`.
    """
    rules = [(name, " ".join(body.split())) for name, body in re.findall(r"^\.([\w-]+) \{(.*?)\}", sheet, re.M | re.S)]

    def coloured(text: str, scheme: int) -> str:
        return _VARIABLE.sub(lambda match: PALETTE[match[1]][scheme], text)

    def styled(match: re.Match[str]) -> str:
        names = match[1].split()
        merged = dict(part.split(": ") for name, body in rules if name in names for part in _declarations(body))
        style = coloured("".join(f"{name}:{value};" for name, value in merged.items()), 0) + (match[2] or "")
        return f'class="{match[1]}" style="{style}"'

    dark = "".join(
        f".{name}{{{''.join(f'{coloured(part, 1)}!important;' for part in _declarations(body) if 'var(' in part)}}}"
        for name, body in rules
        if "var(" in body
    )
    html = re.sub(r'class="([^"]*)"(?: style="([^"]*)")?', styled, html)
    return html.replace("</head>", f"<style>@media (prefers-color-scheme:dark){{{dark}}}</style></head>", 1)


def _declarations(body: str) -> list[str]:
    return [part.strip() for part in body.split(";") if part.strip()]
