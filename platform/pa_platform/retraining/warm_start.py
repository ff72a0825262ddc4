"""Decides which version's weights a retraining starts from."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pa_model.config import TrainConfig, can_warm_start
from pa_model.document import Document
from pa_model.hashing import hash_text
from pa_model.models.manifest import read_manifest
from pa_platform.registry.version import Version, VersionTag
from pa_platform.retraining.planning import has_validation_set
from pa_platform.retraining.result import ColdStartReason, GateReason

_GROWTH_REASONS = (ColdStartReason.VALIDATION_SET_AVAILABLE, ColdStartReason.DATA_DOUBLED)


@dataclass(frozen=True)
class StartingPoint:
    version: Version | None
    """The version whose weights are loaded, or None for an untrained model."""
    cold_start_reason: ColdStartReason | None
    """None if `version` is the champion."""
    replaces_cold_start: bool = False
    """Whether a cold start was due, but has just lost to the champion and would lose again."""


def choose_starting_point(
    documents: Sequence[Document],
    config: TrainConfig,
    champion: Version | None,
    seed: Version | None,
    old_labels: Collection[str],
    latest: Version | None,
) -> StartingPoint:
    """Choose the champion if it is usable, else the seed if that is, else no version.

    Args:
        documents: All annotations of the project.
        config: The project's training settings.
        champion: The current champion.
        seed: The latest champion from outside the loop.
        old_labels: The labels that were renamed, which the new model must not predict.
        latest: The newest version.
    """
    if champion is None:
        reason: ColdStartReason | None = ColdStartReason.FIRST_MODEL
    elif champion == seed:
        reason = _find_incompatibility(champion, config, old_labels) or ColdStartReason.FIRST_MODEL
    else:
        reason = _find_incompatibility(champion, config, old_labels) or _find_data_change(
            documents, champion, seed
        )
    if reason is None:
        return StartingPoint(champion, None)
    if reason in _GROWTH_REASONS and champion and _is_rejected_cold_start(latest, champion):
        return StartingPoint(champion, None, replaces_cold_start=True)
    is_seed_usable = seed and not _find_incompatibility(seed, config, old_labels)
    return StartingPoint(seed if is_seed_usable else None, reason)


def read_trained_on(version: Version | None) -> frozenset[str]:
    """Return the hashes of the texts that `version` or an ancestor trained or validated on."""
    return frozenset(read_manifest(version.get_directory()).trained_on if version else ())


def _is_rejected_cold_start(latest: Version | None, champion: Version) -> bool:
    return (
        latest is not None
        and latest.number > champion.number
        and latest.tags.get(VersionTag.GATE_REASON) == GateReason.WORSE
        and latest.tags.get(VersionTag.STARTED_FROM) != champion.full_name
    )


def _find_incompatibility(
    version: Version, config: TrainConfig, old_labels: Collection[str]
) -> ColdStartReason | None:
    manifest = read_manifest(version.get_directory())
    if not can_warm_start(config, manifest.config):
        return ColdStartReason.ARCHITECTURE_CHANGED
    if any(label in old_labels for label in (*manifest.entity_labels, *manifest.relation_labels)):
        return ColdStartReason.LABELS_RENAMED
    return None


def _find_data_change(
    documents: Sequence[Document], champion: Version, seed: Version | None
) -> ColdStartReason | None:
    tags = champion.tags
    if has_validation_set(documents) and not json.loads(tags[VersionTag.HAS_VALIDATION_SET]):
        return ColdStartReason.VALIDATION_SET_AVAILABLE
    project_hashes = read_trained_on(champion) - read_trained_on(seed)
    if project_hashes.difference(hash_text(document.text) for document in documents):
        return ColdStartReason.ANNOTATIONS_DELETED
    # Repeating the teacher's stage would cost minutes, for nearly the same labels.
    if champion.has_learned_from_teacher and not has_validation_set(documents):
        return None
    if len(documents) >= 2 * int(tags[VersionTag.DOCUMENT_COUNT_AT_COLD_START]):
        return ColdStartReason.DATA_DOUBLED
    return None
