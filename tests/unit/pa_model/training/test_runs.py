from collections import Counter
from math import ceil

import pytest
from support.tagging import NEWS, get_annotations, make_document, make_tiny_config, train_to_overfit

from pa_model import ArcloopError, Document, train
from pa_model.evaluation import Counts, DocumentCounts
from pa_model.hashing import hash_text
from pa_model.inference.calibration import Calibration
from pa_model.models.supervised.model import SupervisedModel
from pa_model.splits import assign_split
from pa_model.text.examples import Example
from pa_model.training import loop, schedule
from pa_model.training.schedule import Schedule, Stage

PAIR = [("Norvex", "ORG"), ("Talmo", "ORG")]
MANY = [make_document(f"Norvex owns Talmo since {n}", PAIR, [(0, "owns", 1)]) for n in range(400)]


def run_training(documents, dev, **settings):
    reports = []
    return train(
        documents, dev, make_tiny_config(**settings), on_progress=reports.append
    ).model, reports


def test_progress_comes_every_step_with_metrics_at_each_epochs_end():
    _, reports = run_training(NEWS, MANY[:3], epochs=2, batch_size=2)
    assert [(r.step, r.steps, r.epoch, r.epochs, sorted(r.metrics)) for r in reports] == [
        (1, 4, 1, 2, []),
        (2, 4, 1, 2, ["loss"]),
        (3, 4, 2, 2, []),
        (4, 4, 2, 2, ["dev_entity_f1", "dev_relation_f1", "loss"]),
    ]


def test_the_seed_decides_the_model():
    first, same, other = (
        run_training(NEWS, [], epochs=3, dropout=0.2, seed=s)[1] for s in (1, 1, 2)
    )
    assert first == same != other


def test_validation_data_is_held_out_only_when_there_is_enough():
    settings = {"epochs": 1, "batch_size": 4}
    assert run_training(MANY[:20], None, **settings)[1][-1].metrics.keys() == {"loss"}
    model, reports = run_training(MANY, None, **settings)
    assert reports[-1].steps == ceil(sum(assign_split(d.text) != "tune" for d in MANY) / 4)
    assert reports[-1].metrics["dev_relation_f1"] == 1
    assert model.trained_on == {hash_text(document.text) for document in MANY}


def test_what_is_or_was_trained_on_is_not_validated_on(tmp_path):
    model, _ = run_training(NEWS, NEWS, epochs=20)
    model.save(tmp_path)
    later = train(MANY[:4], NEWS, make_tiny_config(epochs=1), warm_start=tmp_path).model
    assert model.calibration == later.calibration == Calibration()


def test_unannotated_documents_are_not_learned_as_empty():
    unannotated = [Document(text=NEWS[0].text)] * 20 + [Document(text="Never labelled")]
    model = train_to_overfit([NEWS[0], *unannotated])
    assert get_annotations(model.extract([NEWS[0].text])[0]) == get_annotations(NEWS[0])
    assert model.trained_on == {hash_text(NEWS[0].text)}


@pytest.mark.parametrize("documents", [[], NEWS[3:], [Document(text="Norvex")]])
def test_data_with_no_entities_is_refused(documents):
    with pytest.raises(ArcloopError, match="no entities"):
        train(documents, [], make_tiny_config())


def test_training_stops_early_and_keeps_the_best_weights(monkeypatch):
    correct, predictions = iter([50, 90, 60, 60, 60]), []

    def validate_tagger(tagger, dev):
        predictions.append(SupervisedModel(tagger, Calibration()).extract(NEWS))
        return Calibration(), DocumentCounts(relations=Counts(next(correct), 100, 100))

    monkeypatch.setattr(loop, "validate_tagger", validate_tagger)
    monkeypatch.setattr(schedule, "MIN_STEPS_BETWEEN_EVALUATIONS", 1)
    model, reports = run_training(NEWS, MANY[:1], epochs=8, min_steps=1)
    assert reports[-1].epoch == 5
    assert model.extract(NEWS) == predictions[1] != predictions[4]


@pytest.mark.parametrize("decoder", ["arcs", "rows"])
def test_a_warm_start_keeps_what_was_known_and_learns_new_labels(decoder, tmp_path):
    train_to_overfit(NEWS, decoder=decoder, epochs=120).save(tmp_path)
    added = make_document(
        "Brix makes Widgets.", [("Brix", "ORG"), ("Widgets", "GOOD")], [(0, "makes", 1)]
    )
    untouched = train(
        [added] * 2,
        [],
        make_tiny_config(decoder=decoder, epochs=1, learning_rate=1e-9),
        warm_start=tmp_path,
    )
    assert list(map(get_annotations, untouched.extract(NEWS))) == list(map(get_annotations, NEWS))
    assert untouched.model.trained_on == {hash_text(document.text) for document in [*NEWS, added]}

    model = train(
        [*NEWS, added] * 2, [], make_tiny_config(decoder=decoder, epochs=None), warm_start=tmp_path
    )
    assert list(map(get_annotations, model.extract([*NEWS, added]))) == list(
        map(get_annotations, [*NEWS, added])
    )


def test_an_epoch_holds_each_example_once_within_the_batch_limits():
    lengths = [1 + n % 9 for n in range(100)]
    examples = [
        Example([f" {n}"] * length, [0] * length, [], []) for n, length in enumerate(lengths)
    ]
    config = make_tiny_config(epochs=None, min_steps=500, batch_words=40)
    batch_schedule = Schedule(examples, config, Stage.COLD_START)
    batches = [batch for batch, _ in batch_schedule.generate_batches(1)]
    assert Counter(e.tokens[0] for b in batches for e in b) == Counter(
        e.tokens[0] for e in examples
    )
    assert max(map(len, batches)) == 8
    assert max(sum(len(e.tokens) for e in batch) for batch in batches) == 40
    assert 500 <= batch_schedule.step_count == batch_schedule.epoch_count * len(batches)


def test_a_warm_start_repeats_new_and_edited_annotations(tmp_path):
    run_training(MANY[:20], [], epochs=1)[0].save(tmp_path)
    documents = [make_document(MANY[0].text, PAIR), *MANY[1:21]]
    reports = []
    train(
        documents,
        [],
        make_tiny_config(epochs=1, batch_size=1),
        warm_start=tmp_path,
        on_progress=reports.append,
    )
    assert reports[-1].steps == 19 + 2 * 4


def test_a_resumed_run_ends_with_the_same_model(tmp_path):
    config = make_tiny_config(
        epochs=4, batch_size=2, dropout=0.2, mention_swap=0.5, concatenation_rate=0.5
    )
    directories = (tmp_path / str(epoch) for epoch in range(1, 5))
    whole = train(NEWS, MANY[:3], config, checkpoint=lambda write: write(next(directories)))
    for epoch, steps_left in (("2", [5, 6, 7, 8]), ("4", [])):
        reports = []
        resumed = train(
            NEWS, MANY[:3], config, resume_from=tmp_path / epoch, on_progress=reports.append
        )
        assert [report.step for report in reports] == steps_left
        assert resumed.extract(NEWS) == whole.extract(NEWS)
    with pytest.raises(ArcloopError, match="other data or settings"):
        train(NEWS[1:], MANY[:3], config, resume_from=tmp_path / "2")
