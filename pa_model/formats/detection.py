"""Determines a file's format from its suffix and its first lines."""

import re
from contextlib import suppress
from pathlib import Path

from pa_model.errors import InputError
from pa_model.formats import brat
from pa_model.formats.corpora.conll_layout import infer_layout, is_comment
from pa_model.formats.corpora.pubtator import TITLE_LINE
from pa_model.formats.documents import DOCUMENT_FORMAT_BY_SUFFIX, detect_document_format
from pa_model.formats.files import open_binary, split_lines, transcode_to_utf8

JSON_FORMAT = "json"
"""Any of the record formats, which are told apart record by record."""
ARCHIVE_FORMAT = "zip"
PLAIN_TEXT_SUFFIXES = ("", ".txt", ".text")
SAMPLE_LINE_COUNT = 200

_SAMPLE_BYTES = 2**15
_SIGNATURE_LINE_COUNT = 5
_FORMAT_BY_SUFFIX = {
    **DOCUMENT_FORMAT_BY_SUFFIX,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), JSON_FORMAT),
    **dict.fromkeys(brat.ANNOTATION_SUFFIXES, "brat"),
    ".csv": "csv",
    ".parquet": "parquet",
    ".zip": ARCHIVE_FORMAT,
}
_DEFAULT_FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".conll", ".iob", ".iob2", ".bio"), "conll"),
    ".pubtator": "pubtator",
    ".tsv": "csv",
}
"""For suffixes that several formats use, when the content identifies none."""

_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{"]|\]\s*$))')
_XML_START = re.compile(r"\s*<(?:\?xml\s|!DOCTYPE collection|collection>)")
_BIOC_ROOT = re.compile(r"<collection[\s>].*?<(?:source|passage)[\s/>]", re.DOTALL)
_POS_TAG = r"NN[PS]*|VB[DGNPZ]?|JJ|RB|IN|DT|CC|CD|PRP|NOUN|PROPN|VERB|ADJ|ADP|DET|PRON|PUNCT"
_UNSUPPORTED_FORMATS = (
    # The name, a pattern, and the fraction of lines that must contain it.
    ("SemEval-2010 Task 8", re.compile(r"<e1>.*</e[12]>"), 0.25),
    ("text with inline entity markup", re.compile(r"<ENAMEX |<START:\w+> "), 0.1),
    ("text with inline IOB tags", re.compile(r"(?:[/|_](?:O|[BI]-\w+) \S+?){2}[/|_][OBI]\b"), 0.5),
    ("brat annotations without their text", re.compile(r"^T\d+\t\S+ \d+ \d+\t"), 0.25),
    ("WebAnno TSV 1 or 2", re.compile(r"^\d+-\d+\t\S+\t(?:O|[BI]-\S+)(?:\t|$)"), 0.8),
    ("CoNLL with relation columns", re.compile(r"\t\['[^\t]*'\]\t\[\d"), 0.8),
)
_UNSUPPORTED_COLUMN_FORMATS = (
    ("CoNLL-U or CoNLL-X", re.compile(r"^\d[\d.-]*(?=.*\t_(?:\t|$))(?:\t[^\t]+){9}$"), 0.8),
    ("CoNLL with parts of speech only", re.compile(rf"^\S+[ \t](?:{_POS_TAG})\s*$"), 0.5),
)
_TAG = r"(?:O|[BI]-[A-Za-z][\w-]*)"
_TAGGED_LINE = re.compile(rf'[\t,;]"?{_TAG}"?(?:[\t,;]|$)| {_TAG}$|^{_TAG}\t')
# Each format of columns or markup needs one of these. Most prose skips the slower checks.
_ANNOTATION_HINT = re.compile(r"\t|<(?:e1>|ENAMEX|START:)|O\b|[BI]-|-B\b|NN|NOUN")
_MIN_TAGGED_FRACTION = 0.6
_MIN_TAGGED_LINES = 5
_MAX_SEARCHED_LENGTH = 1_000


class UnsupportedFormatError(InputError):
    """A file is in a recognized format that has no reader."""

    def __init__(self, source_name: str, format_name: str) -> None:
        super().__init__(
            f"{source_name}: this is {format_name}, a format that arcloop does not read. Convert "
            "it to a supported format, or pass --format lines or --format text if it is plain text."
        )
        self.format_name = format_name


def detect_file_format(path: Path) -> str | None:
    """Return the format of a regular file, or None for plain text and for an unknown suffix.

    Raises:
        UnsupportedFormatError: The file holds annotations or markup that cannot be read.
    """
    if format := detect_suffix_format(path):
        return format
    suffix = path.suffix.lower()
    if suffix == ".txt" and brat.list_annotation_files(path):
        return "brat"
    format = detect_content_format(read_sample(path), str(path), is_table=suffix == ".tsv")
    return format or _DEFAULT_FORMAT_BY_SUFFIX.get(suffix)


def detect_suffix_format(path: Path) -> str | None:
    """Return the format that the suffix alone determines, if any."""
    return _FORMAT_BY_SUFFIX.get(path.suffix.lower())


def read_sample(path: Path) -> bytes:
    """Return a file's first bytes, with UTF-16 and UTF-32 converted to UTF-8."""
    with open_binary(path) as file:
        sample = file.read(_SAMPLE_BYTES)
    with suppress(InputError):  # The reader reports it.
        sample = transcode_to_utf8(sample, str(path), None)
    return sample


def detect_content_format(sample: bytes, source_name: str, *, is_table: bool = False) -> str | None:
    """Return the format that a file's first bytes identify, or None.

    Args:
        sample: The first bytes, in any encoding that extends ASCII.
        source_name: Names the file in errors.
        is_table: Whether the suffix says TSV, so that only column formats are considered.

    Raises:
        UnsupportedFormatError: As `detect_file_format` does.
    """
    text = sample[:_SAMPLE_BYTES].decode("utf-8-sig", errors="replace")
    if format := detect_document_format(sample):
        return format
    if _JSON_START.match(text) and not is_table:
        return JSON_FORMAT
    if _XML_START.match(text):
        if not _BIOC_ROOT.search(text):
            raise UnsupportedFormatError(source_name, "XML other than BioC")
        return "bioc"
    lines = [line for line in split_lines(text) if line.strip()][:SAMPLE_LINE_COUNT]
    if not lines:
        return None
    first_lines = lines[:_SIGNATURE_LINE_COUNT]
    if any(line.startswith("#FORMAT=WebAnno TSV 3") for line in first_lines):
        return "webanno"
    if any(map(TITLE_LINE.match, first_lines)) and not is_table:
        return "pubtator"
    return _detect_conll(lines, source_name, is_table) if _ANNOTATION_HINT.search(text) else None


def _detect_conll(lines: list[str], source_name: str, is_table: bool) -> str | None:
    """Return "conll" or None, and reject other formats of columns or inline markup."""
    rows = [line for line in lines if not is_comment(line)]
    _reject_unsupported_formats(rows, _UNSUPPORTED_FORMATS, source_name)
    if infer_layout(rows):
        return "conll"
    _reject_unsupported_formats(rows, _UNSUPPORTED_COLUMN_FORMATS, source_name)
    tagged_count = sum(bool(_TAGGED_LINE.search(row)) for row in rows)
    if not is_table and tagged_count >= max(_MIN_TAGGED_FRACTION * len(rows), _MIN_TAGGED_LINES):
        raise UnsupportedFormatError(source_name, "CoNLL in an unknown layout of columns")
    return None


def _reject_unsupported_formats(
    rows: list[str], formats: tuple[tuple[str, re.Pattern[str], float], ...], source_name: str
) -> None:
    for name, pattern, min_fraction in formats:
        match_count = sum(bool(pattern.search(row[:_MAX_SEARCHED_LENGTH])) for row in rows)
        if match_count and match_count >= min_fraction * len(rows):
            raise UnsupportedFormatError(source_name, name)
