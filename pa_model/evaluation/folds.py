"""Plans cross-fitting: which annotations a model trains on, and which it then predicts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pa_model.document import Document
from pa_model.hashing import hash_text

MAX_TRAINING_CHARACTERS = 150_000
"""About 1,000 sentences. It bounds the cost of a fold in a project of any size."""


@dataclass(frozen=True)
class Fold:
    training: list[Document]
    held_out: list[Document]
    """No text of these is in `training`, in any case or spacing."""


def plan_fold(documents: Sequence[Document], targets: Iterable[Document]) -> Fold:
    """Hold out the texts of `targets`, up to half of all texts, and train on a sample of the rest.

    Planning again for the targets that were not held out covers them all.
    """
    by_hash = defaultdict(list)
    for document in documents:
        by_hash[hash_text(document.text)].append(document)
    target_hashes = sorted({hash_text(document.text) for document in targets})
    held_out_hashes = target_hashes[: (len(by_hash) + 1) // 2]
    held_out = [document for key in held_out_hashes for document in by_hash.pop(key, ())]
    training, character_count = [], 0
    for key in sorted(by_hash):
        if character_count >= MAX_TRAINING_CHARACTERS:
            break
        training.append(by_hash[key][-1])
        character_count += len(training[-1].text)
    return Fold(training, held_out)


def estimate_training_count(documents: Sequence[Document]) -> int:
    """Return about how many documents a fold trains on when all of `documents` are targets."""
    character_count = sum(len(document.text) for document in documents)
    return int(len(documents) * min(0.5, MAX_TRAINING_CHARACTERS / max(1, character_count)))
