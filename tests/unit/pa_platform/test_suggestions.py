"""Selection, accuracy and savings, on sources whose errors the tests choose."""

from support.corpus import get_triples, make_corpus, make_sentence
from support.scripted_model import ScriptedModel, reverse_relations, truncate_entities

from pa_model import Document, Entity
from pa_platform.suggestions.accuracy import build_learning_curve, estimate_accuracy
from pa_platform.suggestions.known_annotations import select_known_annotations
from pa_platform.suggestions.record import Source, TaskRecord
from pa_platform.suggestions.retest import retest_texts, select_retest_records
from pa_platform.suggestions.savings import compare_submission, summarize_savings
from pa_platform.suggestions.selection import Selection, fit_selection
from pa_platform.suggestions.suggester import Suggester

TAGGER, TEACHER, DICTIONARY = Source.TAGGER, Source.TEACHER, Source.DICTIONARY


def relabel_tail(document, label):
    head, tail = document.entities
    return document.model_copy(
        update={"entities": [head, tail.model_copy(update={"label": label})]}
    )


GOLD = [relabel_tail(document, "UNIT") for document in make_corpus(120, ["owns"])]
NEXT = GOLD[-2]


def annotate_tasks(models, documents, records=()):
    records = list(records)
    for document in documents:
        suggester = Suggester(models, fit_selection(records))
        predictions = suggester.predict_for_record(document.text, [r.annotation for r in records])
        records.append(
            TaskRecord(annotation=document, predictions=predictions, annotated_count=len(records))
        )
    return records


def suggest_next(models, records):
    return Suggester(models, fit_selection(records)).suggest_annotations([NEXT.text])[0]


def list_spans(document):
    return [(entity.start, entity.end, entity.label) for entity in document.entities]


def test_a_teachers_entities_start_shown_and_its_relations_are_shown_once_correct():
    models = {TEACHER: ScriptedModel(GOLD)}
    records = annotate_tasks(models, GOLD[:8])

    first = records[0].predictions.suggestion
    assert (list_spans(first), first.relations) == (list_spans(GOLD[0]), [])
    assert get_triples(suggest_next(models, records)) == get_triples(NEXT) != set()


def test_a_teachers_wrong_relations_are_never_shown():
    records = annotate_tasks({TEACHER: ScriptedModel(reverse_relations(GOLD), 0.99)}, GOLD[:30])
    assert not any(record.predictions.suggestion.relations for record in records)


def test_a_wrong_label_is_hidden_with_its_relations_and_returns_once_correct():
    faulty = {TAGGER: ScriptedModel(truncate_entities(GOLD, "UNIT"))}
    records = annotate_tasks(faulty, GOLD[:10])
    suggestion = suggest_next(faulty, records)
    assert (list_spans(suggestion), suggestion.relations) == (list_spans(NEXT)[:1], [])

    repaired = {TAGGER: ScriptedModel(GOLD)}
    suggestion = suggest_next(repaired, annotate_tasks(repaired, GOLD[10:40], records))
    assert (list_spans(suggestion), get_triples(suggestion)) == (
        list_spans(NEXT),
        get_triples(NEXT),
    )


def test_each_label_gets_its_best_source_and_relations_join_the_selected_entities():
    models = {
        TEACHER: ScriptedModel(truncate_entities(GOLD, "ORG")),
        DICTIONARY: ScriptedModel(truncate_entities(GOLD, "UNIT")),
    }
    records = annotate_tasks(models, GOLD[:10])
    suggester = Suggester(models, fit_selection(records))

    shown = [suggester.find_source("entity", label).source for label in ("ORG", "UNIT")]
    assert shown == [DICTIONARY, TEACHER]
    models[TAGGER] = ScriptedModel(GOLD)
    models[TAGGER].entity_labels = []
    records = annotate_tasks(models, GOLD[10:20], records)
    assert get_triples(suggest_next(models, records)) == get_triples(NEXT)


def test_the_ensemble_is_shown_where_the_errors_of_its_members_cancel():
    def add_wrong_entity(document, end):
        wrong = Entity(start=len(document.text) - end, end=len(document.text), label="ORG")
        return document.model_copy(update={"entities": [*document.entities, wrong]})

    models = {
        source: ScriptedModel([add_wrong_entity(document, end) for document in GOLD])
        for source, end in [(TAGGER, 1), (TEACHER, 2)]
    }
    suggestion = suggest_next(models, annotate_tasks(models, GOLD[:20]))
    assert (list_spans(suggestion), get_triples(suggestion)) == (
        list_spans(NEXT),
        get_triples(NEXT),
    )


def test_a_teacher_without_a_record_does_not_dilute_a_model_from_outside():
    models = {TAGGER: ScriptedModel(GOLD, 0.8), TEACHER: ScriptedModel(GOLD[:1])}
    assert len(suggest_next(models, []).entities) == 2


def test_the_threshold_is_learned_from_the_record():
    records = []
    for index, document in enumerate(GOLD[:60]):
        model = (
            ScriptedModel(GOLD, 0.95) if index % 2 else ScriptedModel(truncate_entities(GOLD), 0.6)
        )
        records = annotate_tasks({TEACHER: model}, [document], records)

    counts = [
        len(suggest_next({TEACHER: ScriptedModel(GOLD, s)}, records).entities) for s in (0.6, 0.95)
    ]
    assert counts == [0, 2]


def test_one_error_does_not_hide_a_rare_label_of_a_reliable_source():
    rare = relabel_tail(GOLD[20], "RARE")
    models = {TEACHER: ScriptedModel([*GOLD[:20], *truncate_entities([rare], "RARE")])}
    selection = fit_selection(annotate_tasks(models, [*GOLD[:20], rare]))
    assert Suggester(models, selection).find_source("entity", "RARE").source is TEACHER


def test_a_missing_source_is_replaced_by_the_next_and_an_unselected_one_does_not_run():
    models = {TAGGER: ScriptedModel(GOLD), TEACHER: ScriptedModel(GOLD)}
    stored = fit_selection(annotate_tasks({TAGGER: models[TAGGER]}, GOLD[:20])).model_dump_json()
    selection, models[TEACHER].call_count = Selection.model_validate_json(stored), 0

    Suggester(models, selection).suggest_annotations([NEXT.text])
    assert models[TEACHER].call_count == 0
    (suggestion,) = Suggester({TEACHER: models[TEACHER]}, selection).suggest_annotations(
        [NEXT.text]
    )
    assert list_spans(suggestion) == list_spans(NEXT)


def test_a_hidden_teacher_is_only_sampled_once_much_is_annotated():
    models = {TAGGER: ScriptedModel(GOLD), TEACHER: ScriptedModel(truncate_entities(GOLD))}
    records = annotate_tasks({TAGGER: models[TAGGER]}, GOLD[:20])
    suggester = Suggester(models, fit_selection(records))

    def count_scored_texts(annotations):
        predictions = (suggester.predict_for_record(d.text, annotations) for d in GOLD)
        return sum(TEACHER in prediction.by_source for prediction in predictions)

    assert count_scored_texts(GOLD[:10]) == len(GOLD)
    assert 10 < count_scored_texts([Document(text="x" * 30_000)]) < 40


def test_entities_of_two_sources_do_not_overlap_but_those_of_one_may():
    def make_model(score, *spans):
        entities = [Entity(start=start, end=end, label=label) for start, end, label in spans]
        return ScriptedModel([Document(text=NEXT.text, entities=entities)], score)

    models = {
        TAGGER: make_model(0.9, (0, 9, "A"), (0, 4, "A")),
        TEACHER: make_model(0.8, (8, 12, "B"), (9, 11, "B")),
    }
    assert list_spans(suggest_next(models, [])) == [(0, 4, "A"), (0, 9, "A"), (9, 11, "B")]


def test_a_tagger_is_not_scored_on_a_text_that_it_trained_on():
    records = annotate_tasks({TAGGER: ScriptedModel(GOLD, trained_on=GOLD[:2])}, GOLD[:3])
    assert [TAGGER in record.counts for record in records] == [False, False, True]
    assert estimate_accuracy(records, TAGGER).task_count == 1


def test_a_new_champion_is_judged_by_its_retest_more_than_by_its_predecessor():
    records = annotate_tasks({TAGGER: ScriptedModel(reverse_relations(GOLD))}, GOLD[:20])
    records = [record.replace_fields(tagger_version="news/1") for record in records]
    champion = ScriptedModel(GOLD, trained_on=GOLD[:15])

    retests = retest_texts(champion, "news/2", [document.text for document in GOLD[:20]])
    retested = [r.replace_fields(retest=t) for r, t in zip(records, retests, strict=True)]

    assert len(select_retest_records(retested, "news/2")) == 15
    for candidates, version, expected in [
        (records, "news/1", set()),
        (retested, "news/2", get_triples(NEXT)),
    ]:
        suggester = Suggester({TAGGER: champion}, fit_selection(candidates, version))
        assert get_triples(suggester.suggest_annotations([NEXT.text])[0]) == expected
    assert estimate_accuracy(retested, TAGGER).relation_f1.value > 0
    assert {point.accuracy.relation_f1.value for point in build_learning_curve(retested)} == {0}


def test_accuracy_has_an_interval_from_the_first_task_and_follows_the_recent_ones():
    records = annotate_tasks({TEACHER: ScriptedModel(GOLD)}, GOLD[:10])
    records = annotate_tasks({TAGGER: ScriptedModel(truncate_entities(GOLD))}, GOLD[10:20], records)
    records = annotate_tasks({TAGGER: ScriptedModel(GOLD)}, GOLD[20:40], records)

    first = estimate_accuracy(records[:1], TEACHER).entity_f1
    assert first.low < 0.6 and first.value == 1
    assert estimate_accuracy(records[:10], TAGGER) is None
    assert estimate_accuracy(records, TAGGER).entity_f1.value == 1
    curve = [
        (p.start, p.end, p.accuracy.source, p.accuracy.entity_f1.value)
        for p in build_learning_curve(records)
    ]
    assert curve == [(0, 9, TEACHER, 1), (10, 19, TAGGER, 0), (20, 39, TAGGER, 1)]


def test_the_known_annotations_are_the_latest_within_a_limit():
    documents = [Document(id=index, text="x" * 70_000) for index in range(5)]
    assert [document.id for document in select_known_annotations(documents)] == [2, 3, 4]


def test_savings_count_every_task_but_only_suggested_ones_have_added_items():
    gold = make_sentence("Norvex", "owns", "Talmar")
    suggestions = [Document(text=gold.text), *truncate_entities([gold]), *[gold] * 50]

    savings = summarize_savings([compare_submission(gold, s) for s in suggestions])

    assert (savings.overall.total.edit_count, savings.overall.total.item_count) == (9, 156)
    assert savings.recent.total.saved_fraction == 1
    rows = [(r.label, r.suggested_count, r.kept_count, r.added_count) for r in savings.by_label]
    assert rows == [("ORG", 102, 100, 2), ("owns", 51, 50, 1)]
    assert summarize_savings([]).overall.total.saved_fraction is None
