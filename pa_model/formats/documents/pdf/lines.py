"""Extracts the lines of a PDF with their positions, in the order in which the file draws them."""

import math
import re
import unicodedata
from collections import Counter
from contextlib import closing
from ctypes import c_double
from dataclasses import dataclass
from typing import Any, NamedTuple

from pa_model.errors import InputError

SOFT_HYPHEN = "\xad"

# PDFium writes U+0002 for a hyphen at the end of a line, and no line break after it.
_FRAGMENT = re.compile(r"[^\s\x02][^\r\n\x02\xad]*[\x02\xad]?")
_UNMAPPED_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]")
_SYMBOL_BULLET = re.compile(r"^[\ue000-\uf8ff](?=\s|$)")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# TeX draws an accent and then its letter. Before a consonant, an acute accent is an apostrophe.
_ACCENTED_LETTER = re.compile(r"[¨´ˆ˜](?i:[aeiouı])|˜[nN]|ˇ[A-Za-z]")
_COMBINING_ACCENTS = dict(zip("¨´ˆ˜ˇ", "\u0308\u0301\u0302\u0303\u030c", strict=True))
_SIZE_SAMPLE_COUNT = 5


class Line(NamedTuple):
    """Coordinates are in points, rotated so that the text is upright, and grow right and down."""

    text: str
    page_index: int
    left: float
    right: float
    baseline: float
    font_size: float
    rotation: int
    """In degrees."""


@dataclass
class Page:
    lines: list[Line]
    top: float
    bottom: float
    has_content: bool
    """Whether it has images, or text that cannot be decoded."""


def extract_pages(content: bytes, source_name: str) -> list[Page]:
    """Return the pages of a PDF. Raises `InputError` if it is damaged or needs a password."""
    import pypdfium2 as pdfium

    try:
        with closing(pdfium.PdfDocument(content)) as pdf:
            return [_extract_page(page, index) for index, page in enumerate(pdf)]
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            cause = "is protected by a password. Save a copy without one."
        else:
            cause = "is damaged, or is not a PDF file. Export or download it again."
        raise InputError(f"{source_name} {cause}") from None


def _extract_page(page: Any, page_index: int) -> Page:
    from pypdfium2 import raw

    with closing(page), closing(page.get_textpage()) as text_page:
        # Character by character, because the indices of `get_text_range` are not those of boxes.
        handle, get_unicode = text_page.raw, raw.FPDFText_GetUnicode
        codes = [get_unicode(handle, index) for index in range(text_page.count_chars())]
        characters = "".join([chr(min(code, 0x10FFFF)) for code in codes])
        lines: list[Line] = []
        for match in _FRAGMENT.finditer(characters):
            text = match[0].rstrip()
            fragment = _measure_fragment(text_page, match.start(), text, page_index)
            if lines and _continues_line(lines[-1], fragment):
                fragment = _merge_fragments(lines.pop(), fragment)
            lines.append(fragment)
        lines = [line._replace(text=text) for line in lines if (text := _clean_text(line.text))]
        images = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
        is_undecodable = not lines and bool(characters.strip())
        has_content = is_undecodable or next(images, None) is not None
        rotations = Counter(line.rotation for line in lines).most_common(1)
        _, top, _, bottom = _rotate_box(page.get_bbox(), rotations[0][0] if rotations else 0)
        return Page(lines, top, bottom, has_content)


def _measure_fragment(text_page: Any, start: int, text: str, page_index: int) -> Line:
    from pypdfium2 import raw

    last, matrix = start + len(text) - 1, raw.FS_MATRIX()
    # The median, since a line may start or end with a superscript or a symbol.
    samples = []
    for index in range(start, last + 1, len(text) // _SIZE_SAMPLE_COUNT + 1):
        index -= text[index - start].isspace()  # A generated space has no font.
        raw.FPDFText_GetMatrix(text_page.raw, index, matrix)
        size = raw.FPDFText_GetFontSize(text_page.raw, index) * math.hypot(matrix.c, matrix.d)
        rotation = round(math.degrees(math.atan2(matrix.b, matrix.a))) % 360
        samples.append((abs(size), rotation, index))
    font_size, rotation, index = sorted(samples)[len(samples) // 2]
    x, y = c_double(), c_double()
    raw.FPDFText_GetCharOrigin(text_page.raw, index, x, y)
    baseline = _rotate_box((x.value, y.value) * 2, rotation)[1]
    boxes = [_rotate_box(text_page.get_charbox(i, loose=True), rotation) for i in (start, last)]
    left, right = min(box[0] for box in boxes), max(box[2] for box in boxes)
    return Line(text, page_index, left, right, baseline, max(font_size, 1), rotation)


def _rotate_box(box: tuple[float, ...], rotation: int) -> tuple[float, float, float, float]:
    """Convert a box in page coordinates to the left, top, right and bottom of upright text."""
    cosine, sine = math.cos(math.radians(rotation)), math.sin(math.radians(rotation))
    xs = [x * cosine + y * sine for x, y in (box[:2], box[2:])]
    ys = [x * sine - y * cosine for x, y in (box[:2], box[2:])]
    return min(xs), min(ys), max(xs), max(ys)


def _continues_line(line: Line, fragment: Line) -> bool:
    """PDFium also breaks a line at a superscript or a subscript."""
    size = max(line.font_size, fragment.font_size)
    return (
        line.rotation == fragment.rotation
        and abs(line.baseline - fragment.baseline) < 0.6 * size
        and -size < fragment.left - line.right < 2 * size
    )


def _merge_fragments(first: Line, second: Line) -> Line:
    longer = max(first, second, key=lambda line: len(line.text))
    space = " " if second.left - first.right > 0.15 * longer.font_size else ""
    return longer._replace(
        text=first.text + space + second.text, left=first.left, right=second.right
    )


def _clean_text(text: str) -> str:
    """Return the line as Unicode text, or "" if most of its glyphs have no Unicode value."""
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _SYMBOL_BULLET.sub("•", text.replace("\x02", "-").translate(_LIGATURES))
    text, unmapped_count = _UNMAPPED_CHARACTER.subn("", text)
    if 2 * unmapped_count > len(text):
        return ""
    return " ".join(_ACCENTED_LETTER.sub(_compose_accent, text).split())


def _compose_accent(match: re.Match[str]) -> str:
    letter = match[0][1].replace("ı", "i")
    return unicodedata.normalize("NFC", letter + _COMBINING_ACCENTS[match[0][0]])
