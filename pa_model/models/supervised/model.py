"""The trained tagger behind the model protocol."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
import torch

from pa_model.document import Document, Entity, Relation
from pa_model.inference.calibration import Calibration
from pa_model.inference.pairs import PairGenerator
from pa_model.inference.pipeline import encode_batch, predict_groups
from pa_model.inference.results import build_documents
from pa_model.inference.runtime import Runtime
from pa_model.inference.splitting import split_documents
from pa_model.models.inputs import convert_to_documents
from pa_model.models.manifest import Manifest
from pa_model.models.supervised.storage import read_tagger, write_tagger
from pa_model.models.supervised.tagger import Tagger
from pa_model.text.windows import NO_WINDOW, find_best_windows


class SupervisedModel:
    """See `Model` for the methods."""

    def __init__(
        self,
        tagger: Tagger,
        calibration: Calibration,
        trained_on: Iterable[str] = (),
        annotation_hashes: Iterable[str] = (),
    ) -> None:
        self.tagger = tagger
        self.calibration = calibration
        self.trained_on = frozenset(trained_on)
        self._manifest = Manifest(
            config=tagger.config,
            labels=tagger.schema,
            segmentation=tagger.segmentation,
            calibration=calibration,
            trained_on=sorted(self.trained_on),
            annotation_hashes=sorted(annotation_hashes),
        )
        self.preset = tagger.config.preset
        self.symmetric_labels = tagger.config.symmetric
        self.entity_labels = sorted(self._manifest.entity_labels)
        self.relation_labels = sorted(self._manifest.relation_labels)

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, runtime: Runtime) -> Self:
        tagger = read_tagger(directory, manifest).set_runtime(runtime)
        return cls(tagger, manifest.calibration, manifest.trained_on, manifest.annotation_hashes)

    def save(self, directory: str | Path) -> None:
        write_tagger(Path(directory), self.tagger, self._manifest)

    def extract(
        self, texts: Iterable[str | Document], *, keep_entities: bool = False
    ) -> list[Document]:
        predictions = predict_groups(self.tagger, convert_to_documents(texts), keep_entities)
        return [
            document
            for prediction in map(self.calibration.calibrate_prediction, predictions)
            for document in build_documents(prediction, self.tagger.schema)
        ]

    @torch.inference_mode()
    def compute_attention(self, document: Document, relation: Relation) -> list[Entity]:
        tagger = self.tagger
        group = split_documents(
            [document], tagger.segmentation, tagger.schema, tagger.config.window, keep_entities=True
        )
        pair = group.given_entities[[relation.head, relation.tail]]
        windows = find_best_windows(
            group.windows, pair.starts.min(keepdims=True), pair.ends.max(keepdims=True)
        )
        if windows[0] == NO_WINDOW or (pair.starts >= pair.ends).any():
            return []
        generator = PairGenerator(group, group.given_entities, tagger.schema, tagger.segmentation)
        mentions, indices = generator.find_mentions(windows)
        head, tail = (indices.tolist().index(i) for i in (relation.head, relation.tail))
        encoded = encode_batch(tagger, group, windows).encoded
        weights = tagger.decoder.compute_attention(encoded, mentions, head, tail, tagger.runtime)
        words = np.arange(*group.windows[windows[0]])
        starts, ends = group.character_starts[words].tolist(), group.character_ends[words].tolist()
        return [
            Entity(start=start, end=end, label="word", score=weight)
            for start, end, weight in zip(starts, ends, weights.tolist(), strict=False)
        ]
