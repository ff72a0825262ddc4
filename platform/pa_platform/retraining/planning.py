"""Decides which annotations a retraining trains on, validates on and holds out for the gate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pa_model.document import Document
from pa_model.hashing import hash_text
from pa_model.splits import Split, assign_split
from pa_platform.retraining.gate import CONCLUSIVE_DOCUMENTS, is_sufficient_evidence
from pa_platform.retraining.renaming import collect_labels

MIN_GATE_SPLIT_ITEMS = 30
"""The relations, or entities without any, that the gate split needs for the splits to be used."""
MIN_SPLIT_DOCUMENTS = 3
MIN_FIRST_HOLDOUT_DOCUMENTS = 20
"""With fewer annotations than this, a first model trains on all of them."""


@dataclass(frozen=True)
class DataSplits:
    training: list[Document]
    validation: list[Document]
    held_out: list[Document]


def has_validation_set(documents: Sequence[Document]) -> bool:
    """Return whether `documents` are enough to give up the validation and gate splits."""
    splits = [assign_split(document.text) for document in documents]
    gate = [d for d, split in zip(documents, splits, strict=True) if split is Split.GATE]
    has_relations = any(document.relations for document in documents)
    item_count = sum(len(d.relations if has_relations else d.entities) for d in gate)
    # One long document can hold 30 relations, but is a single sample for the bootstrap.
    document_count = min(len(gate), splits.count(Split.TRAIN))
    return item_count >= MIN_GATE_SPLIT_ITEMS and document_count >= MIN_SPLIT_DOCUMENTS


def split_documents(
    documents: Sequence[Document],
    champion_trained_on: frozenset[str] | None,
    must_be_beaten: bool = False,
) -> DataSplits:
    """Split the annotations so that the gate can compare the candidate with the champion.

    Args:
        documents: All annotations of the project.
        champion_trained_on: The champion's text hashes, or None if there is no champion.
        must_be_beaten: Whether the gate requires the candidate to beat the champion.
    """
    held_out_hashes = _select_evidence(documents, champion_trained_on, must_be_beaten)
    uses_hash_splits = has_validation_set(documents)
    splits: dict[Split, list[Document]] = {split: [] for split in Split}
    for document in documents:
        split = assign_split(document.text) if uses_hash_splits else Split.TRAIN
        splits[Split.GATE if hash_text(document.text) in held_out_hashes else split].append(
            document
        )
    return DataSplits(splits[Split.TRAIN], splits[Split.VALIDATION], splits[Split.GATE])


def _select_evidence(
    documents: Sequence[Document], champion_trained_on: frozenset[str] | None, must_be_beaten: bool
) -> set[str]:
    """Return the hashes of texts new to the champion to hold out: enough to compare on, or none."""
    by_hash = {hash_text(document.text): document for document in documents}
    if champion_trained_on is None and len(by_hash) < MIN_FIRST_HOLDOUT_DOCUMENTS:
        return set()
    # This order is stable, so the same texts stay held out and new ones are trained on at once.
    unseen = sorted(
        by_hash.keys() - (champion_trained_on or frozenset()),
        key=lambda key: (assign_split(by_hash[key].text) is not Split.GATE, key),
    )
    target_count = sum(assign_split(by_hash[key].text) is Split.GATE for key in unseen)
    if champion_trained_on is not None:
        # Rejected candidates leave more texts unseen, which sharpens the next comparison.
        target_count = max(target_count, min(len(unseen) // 3, CONCLUSIVE_DOCUMENTS))

    # A text whose removal would take over half of a label's documents is a last resort.
    label_counts = Counter(label for d in by_hash.values() for label in collect_labels(d))
    allowance = {label: count // 2 for label, count in label_counts.items()}
    preferred, last_resort = [], []
    for key in unseen:
        labels = collect_labels(by_hash[key])
        if all(allowance[label] for label in labels):
            preferred.append(key)
            allowance.update({label: allowance[label] - 1 for label in labels})
        else:
            last_resort.append(key)

    ranked = [*preferred, *last_resort][: len(by_hash) // 2]
    for count in range(min(target_count, len(preferred), len(ranked)), len(ranked) + 1):
        if is_sufficient_evidence([by_hash[key] for key in ranked[:count]], must_be_beaten):
            return set(ranked[:count])
    return set()
