"""PubTator: lines of a title and an abstract, then of mentions and of relations of concepts."""

import re
from collections.abc import Iterable, Iterator

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.builder import DocumentBuilder, RawEntity
from pa_model.formats.context import ReadContext
from pa_model.formats.corpora.concepts import ConceptIndex, split_identifiers
from pa_model.formats.corpora.coverage import unset_unannotated_fields
from pa_model.formats.lines import Line, decode_lines
from pa_model.formats.notes import quote_text

TITLE_LINE = re.compile(r"[^\s|]+\|t\|")
_TEXT_LINE = re.compile(r"(?P<id>[^\s|]+)\|\w+\|(?P<text>.*)", re.DOTALL)
_OFFSET = re.compile(r"[0-9]{1,12}")


def read_pubtator(
    lines: Iterable[bytes], source_name: str, context: ReadContext
) -> Iterator[Document]:
    """Yield each article, with one space between its title and its abstract."""

    def parse_articles() -> Iterator[Document]:
        for article in _group_articles(decode_lines(lines, source_name)):
            with context.handle_record_error():
                yield _parse_article(article, source_name, context)

    return unset_unannotated_fields(parse_articles())


def _group_articles(lines: Iterable[Line]) -> Iterator[list[Line]]:
    article: list[Line] = []
    for line in lines:
        if article and TITLE_LINE.match(line.text):
            yield article
            article = []
        if line.text.strip():
            article.append(line)
    if article:
        yield article


def _parse_article(lines: list[Line], source_name: str, context: ReadContext) -> Document:
    sections = [match for line in lines if (match := _TEXT_LINE.match(line.text))]
    article_id = sections[0]["id"] if sections else None
    text = " ".join(section["text"] for section in sections)
    builder = DocumentBuilder(text, f"{source_name}, line {lines[0].number}", context.notes)
    concepts, relations = ConceptIndex(builder), []
    for number, line in lines:
        match line.rstrip().split("\t"):
            case _ if line.startswith(f"{article_id}|") and _TEXT_LINE.match(line):
                pass
            case [line_id, start, end, mention, label, *rest] if (
                line_id == article_id and _OFFSET.fullmatch(start) and _OFFSET.fullmatch(end)
            ):
                entity = RawEntity(None, int(start), int(end), label, mention)
                concepts.add_mention(entity, split_identifiers(rest[0]) if rest else [])
            case [line_id, label, head, tail, *_] if line_id == article_id and not label.isdigit():
                relations.append((head, tail, label))
            case [line_id, name, _] if line_id == article_id and not name.isdigit():
                context.notes.add_omission("PubTator comment", f"{source_name}, line {number}")
            case _:
                raise InputError(
                    f"{source_name}, line {number}: {quote_text(line)} is not a PubTator title, "
                    "abstract, mention or relation of the article above it. Correct or remove "
                    "the line."
                )
    for head, tail, label in relations:
        concepts.add_relation(head, tail, label)
    concepts.mask_other_pairs()
    return builder.build_document(id=article_id)
