"""Scores a new champion at once, on the recorded annotations that it has not seen.

Otherwise it would inherit its predecessor's record, until enough new annotations outweighed that.
"""

from collections.abc import Sequence

from pa_model.hashing import hash_text
from pa_platform.suggestions.record import Retest, TaskRecord
from pa_platform.suggestions.suggester import SourceModel

MAX_RETEST_RECORDS = 300


def select_retest_records(records: Sequence[TaskRecord], version: str) -> list[TaskRecord]:
    """Return the recent records that lack a prediction of `version`."""
    return [r for r in records[-MAX_RETEST_RECORDS:] if r.latest_tagger_version != version]


def retest_texts(tagger: SourceModel, version: str, texts: Sequence[str]) -> list[Retest | None]:
    """Return the prediction for each text, or None for one that `tagger` has trained on."""
    unseen = [text for text in texts if hash_text(text) not in tagger.trained_on]
    predictions = dict(zip(unseen, tagger.extract(unseen), strict=True))
    return [
        Retest(version=version, prediction=predictions[text]) if text in predictions else None
        for text in texts
    ]
