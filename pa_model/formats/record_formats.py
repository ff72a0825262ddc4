"""The registry of record formats, and the dispatch of each record to its reader."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import cast

from pa_model.document import Document
from pa_model.formats.context import ReadContext
from pa_model.formats.corpora.bioc import BiocReader
from pa_model.formats.corpora.docred import DocredReader
from pa_model.formats.corpora.dygie import DygieReader
from pa_model.formats.corpora.entity_pairs import OpenNreReader, TacredReader
from pa_model.formats.corpora.gliner import GlinerReader
from pa_model.formats.corpora.tagged_tokens import TaggedTokensReader
from pa_model.formats.cotype import CotypeReader
from pa_model.formats.doccano import DoccanoReader
from pa_model.formats.exact_records import parse_exact_record
from pa_model.formats.jsonl import JsonlReader
from pa_model.formats.label_studio.tasks import LabelStudioReader
from pa_model.formats.prodigy import ProdigyReader
from pa_model.formats.records import SAMPLE_SIZE, Record, RecordReader
from pa_model.formats.spert import SpertReader
from pa_model.formats.target_storage import TargetStorageReader
from pa_model.formats.triple_lists import TripleListReader

RECORD_READERS: dict[str, type[RecordReader]] = {
    "label-studio": LabelStudioReader,
    "label-studio-storage": TargetStorageReader,
    "docred": DocredReader,
    "dygie": DygieReader,
    "gliner": GlinerReader,
    "tacred": TacredReader,
    "opennre": OpenNreReader,
    "bioc": BiocReader,
    "cotype": CotypeReader,
    "triples": TripleListReader,
    "tags": TaggedTokensReader,
    "doccano": DoccanoReader,
    "prodigy": ProdigyReader,
    "spert": SpertReader,
    "jsonl": JsonlReader,
}
"""By `--format` name. The first reader that matches a record parses it."""


def read_records(records: Iterable[Record], context: ReadContext) -> Iterator[Document]:
    """Yield the documents of one file's records, in `context.format` or the detected formats."""
    remaining = iter(records)
    sample = list(islice(remaining, SAMPLE_SIZE))
    readers = {name: reader(context, sample) for name, reader in RECORD_READERS.items()}

    # For each record, because the first ones may have no annotations that identify the format.
    def select_reader(record: Record) -> RecordReader:
        return readers.get(context.format or "") or next(
            reader for reader in readers.values() if reader.matches_record(record.fields)
        )

    is_plain = not context.text_field and not context.ignore_annotations
    if is_plain and context.format in (None, "jsonl"):
        # The sample takes the slow path, on which a reader learns the file's conventions.
        items = chain(sample, (parse_exact_record(record.fields) or record for record in remaining))
    else:
        items = chain(sample, remaining)
    for reader, group in groupby(items, lambda i: select_reader(i) if type(i) is Record else None):
        if reader:
            yield from reader.read_records(cast("Iterator[Record]", group))
        else:
            yield from cast("Iterator[Document]", group)
