"""Connects the stages: split, encode, decode entities, merge, generate pairs and score."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from pa_model.document import Document
from pa_model.inference.batching import batch_by_length
from pa_model.inference.merging import merge_entities
from pa_model.inference.network import DecodedEntities, EncodedWindows, Network
from pa_model.inference.pairs import PairGenerator, merge_relations
from pa_model.inference.splitting import group_documents, split_documents
from pa_model.inference.tables import (
    DocumentGroup,
    FloatArray,
    GroupPrediction,
    RelationTable,
    SpanTable,
    expand_ranges,
)
from pa_model.inference.thread_pool import get_batch_concurrency, map_batches_concurrently
from pa_model.text.windows import IntArray


@dataclass(frozen=True)
class EncodedBatch:
    window_indices: IntArray
    encoded: EncodedWindows
    read_entities: Callable[[], DecodedEntities] | None
    """None for windows whose entities were given."""


def predict_groups(
    network: Network, documents: Iterable[Document], keep_entities: bool = False
) -> Iterator[GroupPrediction]:
    """Yield all candidate relations with uncalibrated scores, for consecutive documents."""
    previous = None
    for members in group_documents(documents):
        group = split_documents(
            members, network.segmentation, network.schema, network.config.window, keep_entities
        )
        batches = map_batches_concurrently(
            partial(encode_batch, network, group),
            _make_batches(network, group),
            network.runtime.device,
        )
        # A GPU encodes this group while the caller builds the previous group's documents.
        if previous:
            yield previous
        previous = _predict_group(network, group, batches)
        del batches
    if previous:
        yield previous


@torch.inference_mode()
def encode_batch(network: Network, group: DocumentGroup, window_indices: IntArray) -> EncodedBatch:
    """Encode windows of a group, and start decoding their entities unless those were given."""
    windows = group.windows[window_indices]
    encoded = network.encode_windows(
        [group.tokens[start:end] for start, end in windows.tolist()],
        group.boundaries[expand_ranges(*windows.T)[1]],
    )
    if group.has_given_entities[group.window_documents[window_indices[0]]]:
        return EncodedBatch(window_indices, encoded, None)
    read_entities = network.decoder.decode_entities(encoded, network.runtime)
    return EncodedBatch(window_indices, encoded, read_entities)


def _make_batches(network: Network, group: DocumentGroup) -> list[IntArray]:
    """Windows with given entities get their own batches, in which no entity is decoded."""
    lengths = group.windows[:, 1] - group.windows[:, 0]
    is_given = group.has_given_entities[group.window_documents]
    thread_count = get_batch_concurrency(network.runtime.device)
    return [
        indices[batch]
        for indices in (np.flatnonzero(~is_given), np.flatnonzero(is_given))
        for batch in batch_by_length(lengths[indices], network.batch_words, thread_count)
    ]


def _predict_group(
    network: Network, group: DocumentGroup, batches: list[EncodedBatch]
) -> GroupPrediction:
    decoded_batches = [(b, b.read_entities() if b.read_entities else None) for b in batches]
    spans = []
    negative_log_likelihoods = np.zeros(len(group.windows))
    for batch, decoded in decoded_batches:
        if decoded:
            negative_log_likelihoods[batch.window_indices] = decoded.negative_log_likelihoods
            local, windows = decoded.spans, batch.window_indices[decoded.spans.owners]
            starts, ends = group.windows[windows, 0] + [local.starts, local.ends]
            spans.append(replace(local, owners=windows, starts=starts, ends=ends))
    # Merging comes before scoring, so that no relation points to a discarded span.
    entities = merge_entities(group, SpanTable.concatenate(spans), network.schema.layers > 1)

    generator = PairGenerator(group, entities, network.schema, network.segmentation)
    relations = RelationTable.concatenate(
        map_batches_concurrently(
            lambda item: _score_batch(network, generator, *item),
            decoded_batches,
            network.runtime.device,
        )
    )
    return GroupPrediction(
        group,
        entities,
        merge_relations(relations, network.schema, network.config.symmetric),
        _compute_uncertainties(group, negative_log_likelihoods, entities, relations),
    )


@torch.inference_mode()
def _score_batch(
    network: Network, generator: PairGenerator, batch: EncodedBatch, decoded: DecodedEntities | None
) -> RelationTable:
    mentions, entity_indices = generator.find_mentions(batch.window_indices)
    pairs = generator.generate_pairs(batch.window_indices, mentions)
    if not len(pairs):
        return RelationTable.concatenate([])
    scored = network.decoder.score_pairs(batch.encoded, mentions, pairs, decoded, network.runtime)
    return replace(scored, heads=entity_indices[scored.heads], tails=entity_indices[scored.tails])


def _compute_uncertainties(
    group: DocumentGroup,
    negative_log_likelihoods: FloatArray,
    entities: SpanTable,
    relations: RelationTable,
) -> FloatArray:
    """Return d / (1 + d), for d the mean over windows of tag loss plus expected pair errors."""
    count_by_document = partial(np.bincount, minlength=len(group.documents))
    pair_errors = np.minimum(relations.scores, 1 - relations.scores)
    tag_totals = count_by_document(group.window_documents, negative_log_likelihoods)
    totals = tag_totals + count_by_document(entities.owners[relations.heads], pair_errors)
    means = totals / np.maximum(1, count_by_document(group.window_documents))
    return np.asarray(means / (1 + means))
