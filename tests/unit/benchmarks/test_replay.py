import pytest
from support.corpus import make_corpus, make_sentence
from support.scripted_model import ScriptedModel, reverse_relations, truncate_entities

from benchmarks.replay.annotator import count_edits
from benchmarks.replay.report import check_intervals, compute_coverage, summarize_edits
from benchmarks.replay.simulation import Order, Simulation
from pa_platform.suggestions.record import Source

GOLD = [
    document.model_copy(update={"id": index, "uncertainty": (7 * index % 30) / 30})
    for index, document in enumerate(make_corpus(30, ["owns"], seed=3))
]


def run_simulation(teacher_script=GOLD, **options):
    trainings = []

    def retrain_model(documents, labeler):
        trainings.append((documents, labeler(documents)))
        return f"replay/{len(trainings)}", ScriptedModel(GOLD, trained_on=documents)

    simulation = Simulation(
        **{"task_count": 30, "pool_size": 8} | options,
        backlog=list(GOLD),
        teacher=ScriptedModel(teacher_script),
        dictionary=ScriptedModel([]),
        retrain=retrain_model,
    )
    list(simulation.annotate_tasks())
    return simulation, trainings


def test_a_relation_on_a_wrong_span_is_wrong():
    gold = make_sentence("Norvex", "owns", "Talmar")
    (truncated,), (reversed_gold,) = truncate_entities([gold]), reverse_relations([gold])

    assert count_edits(gold, truncated, ["span", "arc"], ()) == (6, 3)
    assert count_edits(gold, reversed_gold, ["arc"], ()) == (2, 1)
    assert count_edits(gold, reversed_gold, ["arc"], ["owns"]) == (0, 1)


@pytest.mark.parametrize("order", [Order.PROJECT, Order.UNCERTAINTY])
def test_every_task_is_annotated_once_and_predicted_by_the_latest_model(order):
    simulation, trainings = run_simulation(order=order)

    ids = [record.annotation.id for record in simulation.records]
    assert sorted(ids) == list(range(30))
    assert (ids == list(range(30))) == (order is Order.PROJECT)
    assert [len(documents) for documents, _ in trainings] == [10, 15, 20, 25]
    assert [record.tagger_version for record in simulation.records[9:16:3]] == [
        None,
        "replay/1",
        "replay/2",
    ]
    assert all(Source.TAGGER in record.counts for record in simulation.records[10:])


def test_the_teacher_labels_the_next_unannotated_tasks():
    _, [(_, teacher_labeled)] = run_simulation(task_count=12)
    assert {d.text for d in teacher_labeled} == {d.text for d in GOLD[10:18]}


@pytest.mark.parametrize("rate", [0, 0.5])
def test_the_status_page_and_the_benchmark_count_the_same_savings(rate):
    script = truncate_entities(GOLD[::3]) + GOLD[1::3] + GOLD[2::3]
    simulation, _ = run_simulation(script, accept_wrong_rate=rate)

    summary = summarize_edits(simulation.records)

    assert 0 < summary["status_page_edits_saved"] == summary["edits_saved"]["all"]["whole_run"] < 1
    assert ([r.annotation for r in simulation.records] == simulation.gold) == (rate == 0)


def test_coverage_counts_the_intervals_that_contain_the_test_f1():
    simulation, _ = run_simulation()
    checkpoints = [check_intervals(simulation, test) for test in (GOLD, reverse_relations(GOLD))]
    coverage = compute_coverage(checkpoints)
    assert (coverage["entity"]["covered"], coverage["relation"]["covered"]) == (2, 1)
