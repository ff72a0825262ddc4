"""Finds English dates, times and quantities, which named entity checkpoints seldom tag."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from pa_model.models.teachers.local.checkpoints import TypedSpan

PATTERN_CONFIDENCE = 0.9

_MONTH = (
    r"(?:January|February|March|April|May|June|July|August|September|October|November|December"
    r"|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b\.?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_YEAR = r"(?:1[5-9]|20)\d\d\b"
_NUMERAL = (
    r"(?:\d+(?:, ?\d{3})*(?:\.\d+)?|(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven"
    r"|twelve|fifteen|twenty|thirty|forty|fifty))"
)
_SCALE = r"(?: (?:hundred|thousand|million|billion|trillion))"
_UNIT = (
    r"(?:(?:square |cubic )?(?:(?:kilo|centi|milli)?(?:met(?:er|re)|gram|lit(?:er|re))s?|miles?"
    r"|feet|foot|inch(?:es)?|yards?|acres?|hectares?|ton(?:ne)?s?|pounds?|ounces?|gallons?|barrels?"
    r"|degrees?|mph|[kcm]m|[km]g|m[lL]))"
)
_PATTERNS = {
    "DATE": (
        rf"{_DAY} {_MONTH}(?:,? (?:{_YEAR}|\d\d\b))?|{_MONTH} {_DAY}(?:, {_YEAR})?"
        rf"|{_MONTH}(?:,? {_YEAR}|(?<!May)(?![\w]| [A-Z]))|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{2,4}}"
        r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
    ),
    "TIME": r"\d\d?(?::\d\d)? ?[ap]\.?m\b\.?|\d\d?:?\d\d (?:GMT|UTC)|\d\d?:\d\d",
    "MONEY": rf"[$€£¥] ?{_NUMERAL}{_SCALE}?|{_NUMERAL}{_SCALE}? (?:dollars|euros|cents|yen)",
    "PERCENT": rf"{_NUMERAL} ?(?:%|percent|per cent)",
    "QUANTITY": rf"{_NUMERAL}{_SCALE}? {_UNIT}|{_NUMERAL}{_SCALE}",
    "DURATION": rf"{_NUMERAL} (?:second|minute|hour|day|week|month|year|decade)s?",
    "YEAR": _YEAR,
}
PATTERN_TYPES = frozenset(_PATTERNS)
_PATTERN = re.compile(
    r"(?<![\w.])(?:" + "|".join(f"(?P<{n}>{p})" for n, p in _PATTERNS.items()) + r")(?!\w)"
)


def find_pattern_spans(tokens: Sequence[str]) -> list[TypedSpan]:
    """`tokens` have their leading spaces."""
    ends = list(accumulate(map(len, tokens)))
    return [
        TypedSpan(
            bisect_right(ends, match.start()),
            bisect_left(ends, match.end()) + 1,
            str(match.lastgroup),
            PATTERN_CONFIDENCE,
        )
        for match in _PATTERN.finditer("".join(tokens))
    ]
