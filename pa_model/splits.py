"""Assigns each text to a split by its hash, so that the assignment never changes."""

from enum import StrEnum

from pa_model.hashing import hash_text

VALIDATION_PERCENT = 10
GATE_PERCENT = 10


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "tune"
    GATE = "gate"


def assign_split(text: str) -> Split:
    percentile = int(hash_text(text), 16) % 100
    if percentile < GATE_PERCENT:
        return Split.GATE
    return Split.VALIDATION if percentile < GATE_PERCENT + VALIDATION_PERCENT else Split.TRAIN
