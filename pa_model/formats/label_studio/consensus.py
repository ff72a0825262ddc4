"""Resolves a task's annotations to one document: ground truth, then review, then majority."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime

from pa_model.document import Document
from pa_model.formats.label_studio.results import is_span_result
from pa_model.formats.notes import Notes
from pa_model.formats.records import Json
from pa_model.formats.voting import merge_by_majority

_IS_ACCEPTED_BY_ACTION = {"accepted": True, "fixed_and_accepted": True, "rejected": False}


def build_consensus(
    task: Json, parse: Callable[[list[Json]], Document], notes: Notes, location: str
) -> Document | None:
    """Return the consensus document of `task`, or None if no annotation can vote.

    Each annotator has one vote. Tied items go to `disputed_entities` and `disputed_relations`.

    Args:
        task: A task as Label Studio's API or JSON export gives it.
        parse: Converts one annotation's `result` to a document, typically with `parse_result`.
        notes: Receives the annotations that do not vote, and the disputed items.
        location: Names the task in notes and errors.

    Raises:
        InputError: A voting annotation is malformed.
    """
    documents_by_annotator = defaultdict(list)
    for index, annotation in enumerate(select_annotations(task, notes, location)):
        annotator = annotation.get("completed_by")
        annotator_id = annotator.get("id") if isinstance(annotator, dict) else annotator
        key = index if annotator_id is None else str(annotator_id)
        documents_by_annotator[key].append(parse(annotation.get("result") or []))
    if not documents_by_annotator:
        return None
    # Among one annotator's own annotations, the latest breaks a tie.
    votes = [
        merge_by_majority(own, last_breaks_ties=True) for own in documents_by_annotator.values()
    ]
    consensus = merge_by_majority(votes)
    if count := len(consensus.disputed_entities) + len(consensus.disputed_relations):
        description = "task with tied votes, whose disputed items count neither way"
        notes.add_warning(description, location, f"{count} disputed")
    return consensus


def select_annotations(task: Json, notes: Notes, location: str) -> list[Json]:
    """Return the annotations that vote on `task`, oldest first, and note the others."""
    annotations = sorted(get_submitted_annotations(task), key=_parse_update_time)

    def keep_if(condition: Callable[[Json], object], omission: str) -> None:
        for annotation in annotations:
            if not condition(annotation):
                notes.add_omission(omission, location, f"annotation {annotation.get('id', '')}")
        annotations[:] = filter(condition, annotations)

    def has_spans(annotation: Json) -> bool:
        return any(
            item.get("type") == "relation" or is_span_result(item)
            for item in annotation.get("result") or []
        )

    keep_if(lambda a: has_spans(a) or not a.get("result"), "annotation with only a class or a note")
    if any(annotation.get("ground_truth") for annotation in annotations):
        keep_if(lambda a: a.get("ground_truth"), "annotation overridden by ground truth")
    else:
        keep_if(lambda a: _is_accepted(a) is not False, "annotation that a reviewer rejected")
        if any(map(_is_accepted, annotations)):
            keep_if(_is_accepted, "annotation overridden by one that a reviewer accepted")
    # One click submits an empty annotation, so it must not dispute all of another person's work.
    if 2 * sum(map(has_spans, annotations)) >= len(annotations):
        keep_if(has_spans, "empty annotation beside annotations with spans")
    return annotations


def get_submitted_annotations(task: Json) -> list[Json]:
    """Return a task's annotations, except skips and converted predictions that nobody opened."""
    return [
        annotation
        for annotation in task.get("annotations") or []
        if not annotation.get("was_cancelled")
        and (annotation.get("parent_prediction") is None or annotation.get("lead_time") is not None)
    ]


def _is_accepted(annotation: Json) -> bool | None:
    """Return the reviewer's decision, or None if the current result was not reviewed."""
    if action := annotation.get("last_action"):
        return _IS_ACCEPTED_BY_ACTION.get(str(action))
    reviews = [review for review in annotation.get("reviews") or [] if isinstance(review, dict)]
    return sorted(reviews, key=_parse_update_time)[-1].get("accepted") if reviews else None


def _parse_update_time(record: Json) -> datetime:
    try:
        time = datetime.fromisoformat(str(record.get("updated_at") or record.get("created_at")))
    except ValueError:
        time = datetime.min
    return time.replace(tzinfo=time.tzinfo or UTC)
