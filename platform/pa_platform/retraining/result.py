"""The stored result of one retraining, and its rendering as text."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field


class ColdStartReason(StrEnum):
    """Why a training did not start from the champion's weights."""

    FIRST_MODEL = "first_model"
    VALIDATION_SET_AVAILABLE = "validation_set_available"
    ANNOTATIONS_DELETED = "annotations_deleted"
    DATA_DOUBLED = "data_doubled"
    ARCHITECTURE_CHANGED = "architecture_changed"
    LABELS_RENAMED = "labels_renamed"


class GateReason(StrEnum):
    FIRST_MODEL = "first_model"
    NOT_WORSE = "not_worse"
    BETTER = "better"
    UNVALIDATED = "unvalidated"
    """Passed with no comparison. Only results of arcloop 0.1 have it."""
    NO_PREDICTIONS = "no_predictions"
    INSUFFICIENT_EVIDENCE = "insufficient_evidence"
    WORSE = "worse"
    NOT_BETTER = "not_better"


_PASSING_REASONS = {
    GateReason.FIRST_MODEL,
    GateReason.NOT_WORSE,
    GateReason.BETTER,
    GateReason.UNVALIDATED,
}


class GateResult(BaseModel):
    reason: GateReason
    document_count: int = 0
    """The number of held-out documents that the decision rests on."""
    rival: str | None = None
    """The alias of the version that the decision compares the candidate with."""
    scores: dict[str, float] = {}
    """The candidate's `entity_f1` and `relation_f1`. A rival's have the prefix `<alias>_`."""
    is_best: bool = False
    """Whether the candidate scored at least as high as every rival."""

    @property
    def passed(self) -> bool:
        return self.reason in _PASSING_REASONS


class RetrainingResult(BaseModel):
    version: int
    document_count: int
    cold_start_reason: ColdStartReason | None
    gate: GateResult
    promoted: bool
    """False despite a passed gate if a rollback held the champion."""
    finished: datetime = Field(default_factory=lambda: datetime.now(UTC))


_COLD_START_DESCRIPTIONS = {
    ColdStartReason.FIRST_MODEL: "it is the first model",
    ColdStartReason.VALIDATION_SET_AVAILABLE: "there is now enough to hold some out",
    ColdStartReason.ANNOTATIONS_DELETED: "annotations were deleted",
    ColdStartReason.DATA_DOUBLED: "the data has doubled",
    ColdStartReason.ARCHITECTURE_CHANGED: "the preset or the architecture changed",
    ColdStartReason.LABELS_RENAMED: "a label was renamed",
}


def describe_cold_start(reason: ColdStartReason) -> str:
    return _COLD_START_DESCRIPTIONS[reason]


def describe_gate_result(gate: GateResult) -> str:
    comparison = f"the {gate.rival} on {gate.document_count:,} held-out documents"
    if f"{gate.rival}_entity_f1" in gate.scores:
        comparison += ": " + ", ".join(
            f"{kind} F1 {100 * gate.scores[f'{kind}_f1']:.1f} against "
            f"{100 * gate.scores[f'{gate.rival}_{kind}_f1']:.1f}"
            for kind in ("entity", "relation")
        )
    match gate.reason:
        case GateReason.FIRST_MODEL if gate.document_count:
            return f"the first model, scored on {gate.document_count:,} held-out documents"
        case GateReason.FIRST_MODEL:
            return "the first model, with too few annotations to score it on"
        case GateReason.UNVALIDATED:
            return "unvalidated, as there were too few annotations to score it on"
        case GateReason.NO_PREDICTIONS:
            return "it predicts nothing"
        case GateReason.INSUFFICIENT_EVIDENCE:
            return (
                "too few annotations are new to the champion to compare the two; annotate more "
                "tasks, or serve it with `arcloop promote`"
            )
        case GateReason.NOT_WORSE:
            return f"not shown worse than {comparison}"
        case GateReason.BETTER:
            return f"better than {comparison}"
        case GateReason.WORSE:
            return f"worse than {comparison}"
        case GateReason.NOT_BETTER:
            return f"not shown better than {comparison}"


def describe_result(result: RetrainingResult) -> str:
    if result.gate.passed and not result.promoted:
        return "not promoted (it passed, but a rollback holds until the next `arcloop promote`)"
    outcome = "promoted" if result.promoted else "not promoted"
    return f"{outcome} ({describe_gate_result(result.gate)})"


# The beginnings of the sentences that arcloop 0.1 stored as `reason`.
_RELEASE_GATE_REASONS = {
    "unvalidated": GateReason.UNVALIDATED,
    "it predicts": GateReason.NO_PREDICTIONS,
    "worse than": GateReason.WORSE,
    "not shown worse": GateReason.NOT_WORSE,
    "the first to be scored": GateReason.FIRST_MODEL,
    "it passed": GateReason.NOT_WORSE,
}


def migrate_release_result(stored: Mapping[str, Any]) -> RetrainingResult:
    """Convert a result that arcloop 0.1 stored, with sentences as reasons.

    Raises:
        KeyError: `stored` lacks a field.
        ValueError: A field is invalid.
    """
    sentence = stored["reason"]
    reasons = (code for start, code in _RELEASE_GATE_REASONS.items() if sentence.startswith(start))
    rival = re.search(r"than the (\w+)", sentence)
    document_count = re.search(r" on (\d+)", sentence)
    cold_start_reasons = {text: code for code, text in _COLD_START_DESCRIPTIONS.items()}
    return RetrainingResult(
        version=stored["version"],
        document_count=stored["documents"],
        cold_start_reason=cold_start_reasons.get(stored["scratch_because"]),
        gate=GateResult(
            reason=next(reasons, GateReason.UNVALIDATED),
            document_count=int(document_count[1]) if document_count else 0,
            rival=rival[1] if rival else None,
            scores=stored["scores"],
        ),
        promoted=stored["promoted"],
        finished=stored["finished"],
    )
