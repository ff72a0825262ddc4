"""The promotion gate: compares a candidate with rival versions on documents new to both."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pa_model.document import Document
from pa_model.evaluation import count_matches
from pa_model.evaluation.bootstrap import CountArray, compute_f1, resample_differences, stack_counts
from pa_model.hashing import hash_text
from pa_model.models.protocol import Model
from pa_platform.registry.references import CHAMPION
from pa_platform.retraining.renaming import rename_labels
from pa_platform.retraining.result import GateReason, GateResult

MIN_DOCUMENTS = 5
MIN_DOCUMENTS_TO_BEAT = 10
MIN_GOLD_ITEMS = 10
"""Entities and relations together."""
MIN_LONG_DOCUMENT_ITEMS = 100
"""With this many items, fewer than MIN_DOCUMENTS can show that a candidate is not worse."""
CONCLUSIVE_DOCUMENTS = 30
"""From this many documents on, a score that is no lower beats a rival without being significant."""
CONFIDENCE = 0.95
MAX_F1_DROP = 0.25
"""A larger drop fails even if the documents are too few to make it significant."""
SMOKE_TEST_DOCUMENTS = 50


@dataclass(frozen=True)
class Rival:
    alias: str
    model: Model
    must_be_beaten: bool = False
    """Whether the candidate must be shown better. Otherwise it must only not be shown worse."""
    renamed_labels: Mapping[str, str] = field(default_factory=dict)


def is_sufficient_evidence(documents: Sequence[Document], must_be_beaten: bool) -> bool:
    """Return whether two models can be compared on `documents`."""
    distinct = {hash_text(document.text): document for document in documents}.values()
    item_count = sum(len(document.entities) + len(document.relations) for document in distinct)
    if item_count >= MIN_LONG_DOCUMENT_ITEMS and not must_be_beaten:
        return True
    min_documents = MIN_DOCUMENTS_TO_BEAT if must_be_beaten else MIN_DOCUMENTS
    return len(distinct) >= min_documents and item_count >= MIN_GOLD_ITEMS


def evaluate_candidate(
    candidate: Model, rivals: Sequence[Rival], documents: Sequence[Document]
) -> GateResult:
    """Decide whether `candidate` may become the champion.

    Args:
        candidate: The newly trained model.
        rivals: The champion, if there is one, and then other versions. Too little evidence
            against the champion fails the gate, and against another rival skips that rival.
        documents: Gold annotations. Those that a model was trained on never score it.
    """
    held_out = [d for d in documents if hash_text(d.text) not in candidate.trained_on]
    sample = held_out or [d for d in documents if d.entities][:SMOKE_TEST_DOCUMENTS]
    predictions = candidate.extract(sample)
    if any(d.entities for d in sample) and not any(d.entities for d in predictions):
        return GateResult(reason=GateReason.NO_PREDICTIONS, document_count=len(held_out))

    symmetric = {
        *candidate.symmetric_labels,
        *(r.renamed_labels.get(label, label) for r in rivals for label in r.model.symmetric_labels),
    }
    counts = _count_matches(sample, predictions, symmetric)
    result = GateResult(reason=GateReason.FIRST_MODEL, is_best=True)
    if held_out:
        result.document_count, result.scores = len(held_out), _get_scores(counts)
    for rival in rivals:
        indices = [
            i for i, d in enumerate(held_out) if hash_text(d.text) not in rival.model.trained_on
        ]
        gold = [held_out[index] for index in indices]
        if not is_sufficient_evidence(gold, rival.must_be_beaten):
            if rival.alias == CHAMPION:
                reason = GateReason.INSUFFICIENT_EVIDENCE
                return GateResult(reason=reason, document_count=len(gold), rival=rival.alias)
            continue
        renamed = [rename_labels(d, rival.renamed_labels) for d in rival.model.extract(gold)]
        ours, theirs = counts[indices], _count_matches(gold, renamed, symmetric)
        reason = _compare_counts(ours, theirs, rival.must_be_beaten)
        result.scores |= _get_scores(theirs, prefix=f"{rival.alias}_")
        result.is_best &= bool(compute_f1(ours.sum(0)).sum() >= compute_f1(theirs.sum(0)).sum())
        if rival.alias == CHAMPION or reason is GateReason.WORSE:
            result.reason, result.rival, result.document_count = reason, rival.alias, len(gold)
            result.scores |= _get_scores(ours)
        if not result.passed:
            break
    return result


def _compare_counts(ours: CountArray, theirs: CountArray, must_be_beaten: bool) -> GateReason:
    """Compare entity and relation F1 with a paired bootstrap over documents."""
    size, gain = len(ours), compute_f1(ours.sum(0)) - compute_f1(theirs.sum(0))
    if size < MIN_DOCUMENTS:  # A few long documents: too few to resample.
        is_worse = gain.sum() < 0 or (gain < -MAX_F1_DROP).any()
        return GateReason.WORSE if is_worse else GateReason.NOT_WORSE
    resampled_gains = resample_differences(ours, theirs)
    if ((resampled_gains < 0).mean(0) >= CONFIDENCE).any() or (gain < -MAX_F1_DROP).any():
        return GateReason.WORSE
    if (resampled_gains.sum(1) > 0).mean() >= CONFIDENCE:
        return GateReason.BETTER
    if must_be_beaten and (size < CONCLUSIVE_DOCUMENTS or gain.sum() < 0):
        return GateReason.NOT_BETTER
    return GateReason.NOT_WORSE


def _count_matches(
    gold: Sequence[Document], predictions: Sequence[Document], symmetric: Collection[str]
) -> CountArray:
    return stack_counts(count_matches(gold, predictions, symmetric=symmetric))


def _get_scores(counts: CountArray, prefix: str = "") -> dict[str, float]:
    entity_f1, relation_f1 = compute_f1(counts.sum(0))
    return {f"{prefix}entity_f1": float(entity_f1), f"{prefix}relation_f1": float(relation_f1)}
