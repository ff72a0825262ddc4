"""CoNLL and IOB files: one token and its tag on each line, and a blank line after each sentence."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.builder import DocumentBuilder
from pa_model.formats.context import ReadContext
from pa_model.formats.corpora.conll_layout import (
    DOCUMENT_SEPARATOR,
    ConllLayout,
    infer_layout,
    is_comment,
)
from pa_model.formats.lines import Line, decode_lines
from pa_model.formats.notes import quote_text
from pa_model.formats.tokens import TokenizedText

_SAMPLE_LINE_COUNT = 5_000
_TOKEN_HEADINGS = {"token", "tokens", "word", "words", "text", "form"}
_SPREADSHEET_TOKENS = {'""""': '"', '","': ",", '";"': ";"}


def read_conll(
    lines: Iterable[bytes], source_name: str, context: ReadContext
) -> Iterator[Document]:
    """Yield each sentence as an entity-only document, with its number as the id."""
    remaining_lines = decode_lines(lines, source_name)
    sample = list(islice(remaining_lines, _SAMPLE_LINE_COUNT))
    if all(map(_is_separator, sample)):
        return
    layout = infer_layout(line.text for line in sample)
    if layout is None:
        raise InputError(
            f"{source_name}: this CoNLL file has no column of entity tags, or its columns vary. "
            "Write a token and a tag such as B-ORG or O on each line."
        )
    for index in layout.ignored_tag_columns:
        detail = f"column {index + 1}; read column {layout.tag_column + 1}"
        context.notes.add_omission("further column of tags", source_name, detail)
    if _is_header(sample[0].text, layout):
        del sample[0]
    sentence_count = 0
    for is_separator, group in groupby(chain(sample, remaining_lines), _is_separator):
        with context.handle_record_error():
            if not is_separator and (
                builder := _parse_sentence(group, layout, source_name, context)
            ):
                sentence_count += 1
                yield builder.build_document(id=sentence_count)


def _is_header(line: str, layout: ConllLayout) -> bool:
    names = line.lower().split()
    has_tag = layout.split_row(line) is not None and (layout.has_positions or "o" in names)
    return not has_tag and not _TOKEN_HEADINGS.isdisjoint(names)


def _is_separator(line: Line) -> bool:
    return not line.text.strip() or line.text.startswith(DOCUMENT_SEPARATOR)


def _parse_sentence(
    lines: Iterable[Line], layout: ConllLayout, source_name: str, context: ReadContext
) -> DocumentBuilder | None:
    tokens: list[str] = []
    tags: list[str] = []
    location = source_name
    for number, line in lines:
        cells = layout.split_row(line)
        if not tokens:
            location = f"{source_name}, line {number}"
            if is_comment(line) and not (cells and layout.is_tab_separated):
                continue
        if cells is None:
            raise InputError(
                f"{source_name}, line {number}: {quote_text(line)} does not fit this CoNLL file, "
                f"which has {layout.column_count} columns with the tag in column "
                f"{layout.tag_column + 1}. Correct or remove the line."
            )
        token = cells[layout.token_column]
        tokens.append(_SPREADSHEET_TOKENS.get(token, token))
        tags.append(cells[layout.tag_column])
    tokenized = TokenizedText(tokens, location)
    if not tokenized.text.strip():
        return None
    entities = tokenized.build_tagged_entities(tags)
    return DocumentBuilder(
        tokenized.text, location, context.notes, entities, has_relation_annotations=False
    )
