"""BioC, as XML or JSON: passages or sentences at offsets, with annotations and relations."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from pydantic import Field

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.context import ReadContext
from pa_model.formats.corpora.concepts import ConceptIndex, split_identifiers
from pa_model.formats.corpora.coverage import unset_unannotated_fields
from pa_model.formats.corpora.segments import SegmentedText
from pa_model.formats.lines import decode_lines
from pa_model.formats.notes import quote_text
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# BioC leaves the keys of infons to each corpus. These are those of NCBI's corpora and tools.
_IDENTIFIER_KEYS = ("identifier", "Identifier", "MESH", "NCBI Gene", "concept_id")
_RELATION_LABEL_KEYS = ("type", "relation", "relation type")
_ARGUMENT_KEYS = (
    ("entity1", "entity2"),
    ("role1", "role2"),
    ("Chemical", "Disease"),
    ("Gene1", "Gene2"),
)
_LIST_ELEMENTS = ("passage", "sentence", "annotation", "relation", "location", "node")


class _BiocLocation(RecordSchema):
    offset: int
    length: int


class _BiocAnnotation(RecordSchema):
    id: str | None = None
    infons: Json = Field(default_factory=dict)
    text: str | None = None
    locations: list[_BiocLocation] = Field(default_factory=list)


class _BiocNode(RecordSchema):
    refid: str


class _BiocRelation(RecordSchema):
    infons: Json = Field(default_factory=dict)
    nodes: list[_BiocNode] = Field(default_factory=list)


class _BiocPart(RecordSchema):
    """A document, a passage or a sentence."""

    format_name = "BioC"

    id: str | None = None
    infons: Json = Field(default_factory=dict)
    offset: int = 0
    text: str | None = None
    passages: list["_BiocPart"] = Field(default_factory=list)
    sentences: list["_BiocPart"] = Field(default_factory=list)
    annotations: list[_BiocAnnotation] = Field(default_factory=list)
    relations: list[_BiocRelation] = Field(default_factory=list)


class BiocReader(RecordReader):
    def matches_record(self, fields: Json) -> bool:
        if "passages" not in fields:
            return False
        match fields["passages"]:
            case [{"offset": _}, *_]:
                return True
        return "infons" in fields

    def read_records(self, records: Iterable[Record]) -> Iterator[Document]:
        return unset_unannotated_fields(super().read_records(records))

    def parse_record(self, record: Record) -> Document:
        document = _BiocPart.parse_fields(record.fields, record.location)
        parts = [part for passage in document.passages for part in (passage, *passage.sentences)]
        segments, shifts = SegmentedText(), {}
        for passage in document.passages:
            for part in [passage] if passage.text else passage.sentences:
                if part.text:
                    offset = _infer_offset(part, segments.length + 1)
                    shifts[offset] = segments.append_segment(part.text, offset) - offset
        builder = DocumentBuilder(segments.join_text(), record.location, self.notes)
        concepts, offsets = ConceptIndex(builder), sorted(shifts)

        def shift_offset(offset: int) -> int:
            index = bisect_right(offsets, offset)
            return offset + (shifts[offsets[index - 1]] if index else 0)

        # Some tools number the annotations of each passage from 0.
        keys_by_part = [
            {
                annotation.id: concepts.add_mention(entity, _list_concepts(annotation))
                for annotation in part.annotations
                if (entity := _convert_annotation(annotation, shift_offset, builder))
            }
            for part in (*parts, document)
        ]
        all_keys = {name: key for keys in keys_by_part for name, key in keys.items()}
        for part, keys in zip((*parts, document), keys_by_part, strict=True):
            for relation in part.relations:
                ends = [keys.get(n.refid) or all_keys.get(n.refid, n.refid) for n in relation.nodes]
                _add_relation(relation.infons, ends, concepts, builder)
        concepts.mask_other_pairs()
        return builder.build_document(id=document.id, meta=document.infons)


def read_bioc_xml(
    lines: Iterable[bytes], source_name: str, context: ReadContext
) -> Iterator[Document]:
    """Yield each `<document>` as soon as it is parsed."""
    return BiocReader(context, []).read_records(_decode_xml_records(lines, source_name))


def _decode_xml_records(lines: Iterable[bytes], source_name: str) -> Iterator[Record]:
    from xml.etree.ElementTree import Element, ParseError, XMLPullParser

    parser: XMLPullParser[Element] = XMLPullParser()
    document_count = 0
    try:
        for line in chain(decode_lines(lines, source_name), [None]):
            if line is None:
                parser.close()
            else:
                parser.feed(line.text + "\n")
            for *_, element in parser.read_events():
                if isinstance(element, Element) and element.tag == "document":
                    document_count += 1
                    location = f"{source_name}, document {document_count}"
                    yield Record(location, _convert_element(element))
                    element.clear()
    except (ParseError, RecursionError) as error:
        raise InputError(
            f"{source_name}: not valid BioC XML ({error}). Correct it there, or export the file "
            "again if it is truncated."
        ) from None


def _convert_element(element: "Element") -> Json:
    """Return an XML element in the layout of BioC's JSON."""
    fields: Json = {**element.attrib, "infons": {}}
    for child in element:
        if child.tag == "infon":
            fields["infons"][child.get("key", "")] = child.text or ""
        elif child.tag in _LIST_ELEMENTS:
            fields.setdefault(f"{child.tag}s", []).append(_convert_element(child))
        else:
            fields[child.tag] = child.text or ""
    return fields


def _infer_offset(part: _BiocPart, next_offset: int) -> int:
    """Return the part's offset, or `next_offset` if more of its annotations count from there.

    BioCreative V's files count XML escapes in a passage's offset, but not in its annotations'.
    """

    def count_matches(offset: int) -> int:
        return sum(
            (part.text or "").startswith(annotation.text, annotation.locations[0].offset - offset)
            for annotation in part.annotations
            if annotation.text and annotation.locations
        )

    return max(part.offset, next_offset, key=count_matches)


def _convert_annotation(
    annotation: _BiocAnnotation, shift_offset: Callable[[int], int], builder: DocumentBuilder
) -> RawEntity | None:
    notes, detail = builder.notes, quote_text(annotation.text or "")
    if not annotation.locations:
        notes.add_omission("BioC annotation without a location", builder.location, detail)
        return None
    if annotation.infons.get("CompositeRole") == "IndividualMention":
        notes.add_omission("part of a composite mention", builder.location, detail)
        return None
    start = min(shift_offset(location.offset) for location in annotation.locations)
    end = max(shift_offset(location.offset) + location.length for location in annotation.locations)
    label = _get_infon(annotation.infons, ["type"])
    if len(annotation.locations) == 1:
        return RawEntity(None, start, end, label, annotation.text)
    notes.add_repair("discontinuous span joined across its gap", builder.location, detail)
    return RawEntity(None, start, end, label)


def _list_concepts(annotation: _BiocAnnotation) -> set[str]:
    return split_identifiers(_get_infon(annotation.infons, _IDENTIFIER_KEYS) or "")


def _add_relation(
    infons: Json, node_keys: list[Hashable], concepts: ConceptIndex, builder: DocumentBuilder
) -> None:
    label = _get_infon(infons, _RELATION_LABEL_KEYS)
    for head_key, tail_key in _ARGUMENT_KEYS:
        if head_key in infons and tail_key in infons:
            concepts.add_relation(
                _get_infon(infons, [head_key]), _get_infon(infons, [tail_key]), label
            )
            return
    if len(node_keys) == 2:
        builder.relations.append(RawRelation(node_keys[0], node_keys[1], label))
    else:
        builder.notes.add_omission(
            "BioC relation that is not binary", builder.location, label or ""
        )


def _get_infon(infons: Json, keys: Iterable[str]) -> str | None:
    """Return the first value under `keys`. PubTator 3 gives a relation's argument as an object."""
    value = next((infons[key] for key in keys if infons.get(key) is not None), None)
    value = value.get("identifier") if isinstance(value, dict) else value
    return None if value is None else str(value)
