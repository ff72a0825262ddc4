import pytest

from pa_platform.retraining.result import (
    ColdStartReason,
    GateReason,
    describe_result,
    migrate_release_result,
)


@pytest.mark.parametrize(
    ("sentence", "promoted", "expected_reason", "expected_text"),
    [
        ("unvalidated, as there are too few annotations", True, GateReason.UNVALIDATED, "unvalid"),
        ("it predicts no relations", False, GateReason.NO_PREDICTIONS, "predicts nothing"),
        ("the first to be scored, on 41 held-out documents", True, GateReason.FIRST_MODEL, "on 41"),
        (
            "not shown worse than the champion on 12 or the best on 9 held-out documents",
            True,
            GateReason.NOT_WORSE,
            "the champion on 12 held-out",
        ),
        (
            "worse than the best on 80 held-out documents: relation F1 75.0 against 100.0",
            False,
            GateReason.WORSE,
            "worse than the best on 80",
        ),
        ("it passed, but a rollback holds", False, GateReason.NOT_WORSE, "a rollback holds"),
    ],
)
def test_a_result_of_the_release_is_migrated(sentence, promoted, expected_reason, expected_text):
    stored = {"version": 3, "documents": 50, "scratch_because": "the data has doubled"}
    stored |= {"validated": True, "promoted": promoted, "reason": sentence}
    stored |= {"scores": {"entity_f1": 0.5}, "finished": "2026-01-02T03:04:05Z"}

    result = migrate_release_result(stored)

    assert (result.gate.reason, result.gate.scores) == (expected_reason, {"entity_f1": 0.5})
    assert result.cold_start_reason is ColdStartReason.DATA_DOUBLED
    assert expected_text in describe_result(result)
