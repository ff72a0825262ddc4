"""Runs `arcloop check` and formats its report."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

from pa_cli.console import print_json, print_lines
from pa_model.evaluation.data_check import MIN_LABEL_EXAMPLES, DatasetStatistics, check_dataset
from pa_model.formats import Notes, stream_documents
from pa_model.formats.notes import format_list

_DEFAULT_MAX_EXAMPLES = 10


def print_check_report(
    sources: list[str],
    format: str | None,
    text_field: str | None,
    encoding: str | None,
    *,
    show_all: bool,
    as_json: bool,
) -> None:
    """Read `sources` and print their statistics. The arguments are the command's options."""
    notes = Notes()
    documents, names = [], []
    for source in sources:
        stream = stream_documents(source, format, notes, text_field=text_field, encoding=encoding)
        for number, document in enumerate(stream, 1):
            documents.append(document)
            suffix = "" if document.id is None else f" (id {document.id})"
            names.append(f"{source}, document {number}{suffix}")
    statistics = check_dataset(documents, names)
    if as_json:
        print_json({**asdict(statistics), "notes": notes.by_kind})
    else:
        print_lines(_format_report(statistics, notes, None if show_all else _DEFAULT_MAX_EXAMPLES))


def _format_report(
    statistics: DatasetStatistics, notes: Notes, max_examples: int | None
) -> Iterator[str]:
    yield f"Documents: {statistics.documents:,}, of which {statistics.annotated:,} annotated"
    if statistics.entity_only:
        yield f"  {statistics.entity_only:,} have entities only, and no relation annotations."
    yield from _format_reachability(statistics)
    entity_count = sum(statistics.entity_labels.values())
    yield from _format_counts(f"Entities: {entity_count:,}", statistics.entity_labels)
    yield from _format_counts(
        f"Relations: {statistics.gold_relations:,}", statistics.relation_labels
    )
    yield from ("", "Lengths (minimum, median, maximum)")
    for name, (minimum, median, maximum) in statistics.lengths.items():
        yield f"  {minimum:>7,} {median:>7,} {maximum:>7,}  {name}"
    overlaps, rare_labels = statistics.overlaps, statistics.rare_labels
    yield from _format_counts("Overlaps" if overlaps else "Overlaps: none", overlaps)
    title = f"Labels too rare to learn (under {MIN_LABEL_EXAMPLES} examples): {len(rare_labels)}"
    yield from _format_counts(title, rare_labels)
    yield from _format_groups("Duplicate texts", statistics.duplicates, max_examples)
    yield from _format_groups("Same text labeled two ways", statistics.conflicts, max_examples)
    yield from ("", f"Repaired or left out: {len(notes):,}")
    yield from notes.summary(max_examples).splitlines()


def _format_reachability(statistics: DatasetStatistics) -> Iterator[str]:
    reachable, gold = statistics.reachable_relations, statistics.gold_relations
    if gold:
        percent = reachable * 1000 // gold / 10  # Rounded down, so that 100% means all.
        yield f"Relations the model can reach: {reachable:,} of {gold:,} ({percent}%)"
    if reachable < gold:
        yield "  The others split a word, are too far apart, nest too deep, or have no offsets."


def _format_counts(title: str, counts: Mapping[str, int]) -> list[str]:
    return ["", title, *(f"  {count:>7,}  {name}" for name, count in counts.items())]


def _format_groups(title: str, groups: list[list[str]], max_examples: int | None) -> list[str]:
    lines = [
        " = ".join(line.strip() for line in format_list(group[:max_examples], len(group)))
        for group in groups[:max_examples]
    ]
    return ["", f"{title}: {len(groups):,}", *format_list(lines, len(groups))]
