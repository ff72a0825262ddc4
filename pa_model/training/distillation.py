"""Chooses the unlabeled texts that a teacher labels for the student, and converts its labels."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from pa_model.document import Document, Entity, Relation
from pa_model.evaluation import count_matches, sum_counts
from pa_model.hashing import hash_text
from pa_model.models.teachers.teacher import Teacher
from pa_model.text.examples import Example
from pa_model.text.words import split_words

logger = logging.getLogger(__name__)

MAX_TEACHER_WORDS = 17_000
"""About 500 sentences."""
FADING_WORDS = (3_500, 12_000)
"""Between these amounts of annotated text, the teacher's amount falls from its maximum to none."""
MIN_TEACHER_RECALL = 0.5
"""What a teacher misses is learned as a negative, so below this entity recall it does harm."""
MAX_CHECKED_DOCUMENTS = 20
REHEARSAL_EXAMPLES = 4
POSITIVE_ENTITY_SCORE = 0.5
POSITIVE_RELATION_SCORE = 0.35
"""Lower, as a relation's score includes its entities', which the student takes as correct."""
NEGATIVE_SCORE = 0.2
"""Predictions between this score and the positive one are masked in the loss."""


def select_unlabeled(
    annotated: Sequence[Document], unlabeled: Iterable[Document]
) -> list[Document]:
    """Return the first distinct texts of `unlabeled`: fewer as `annotated` grows, then none."""
    start, end = FADING_WORDS
    annotated_words = sum(len(split_words(document.text).tokens) for document in annotated)
    word_budget = MAX_TEACHER_WORDS * min(1, (end - annotated_words) / (end - start))
    seen_hashes = {hash_text(document.text) for document in annotated}
    selected = []
    for document in unlabeled:
        if word_budget <= 0:
            break
        words = split_words(document.text)
        if words.tokens and hash_text(document.text) not in seen_hashes:
            seen_hashes.add(hash_text(document.text))
            last_word = min(len(words.tokens), MAX_TEACHER_WORDS) - 1
            selected.append(Document(text=document.text[: words.ends[last_word]]))
            word_budget -= len(words.tokens)
    return selected


def label_with_teacher(
    teacher: Teacher, annotated: Sequence[Document], unlabeled: Iterable[Document]
) -> list[Document]:
    """Return the value of `train`'s `teacher_labeled`, which is empty if it would not help.

    Args:
        teacher: Any annotations that it has are replaced by `annotated`.
        annotated: The student's training documents. Validation documents must be left out.
        unlabeled: Candidate texts, the most relevant first.
    """
    texts = select_unlabeled(annotated, unlabeled)
    if not texts or not is_teacher_useful(teacher, annotated):
        return []
    teacher = teacher.with_annotations(annotated)
    teacher.log_unsupported_labels()
    logger.info("The teacher is labeling %d texts.", len(texts))
    return [document for document in teacher.extract(texts) if document.annotated]


def is_teacher_useful(teacher: Teacher, annotated: Sequence[Document]) -> bool:
    """Return whether the teacher finds enough entities in annotations that it has not seen."""
    held_out = list(annotated[: 2 * MAX_CHECKED_DOCUMENTS : 2])
    others = [*annotated[1 : 2 * MAX_CHECKED_DOCUMENTS : 2], *annotated[2 * len(held_out) :]]
    predicted = teacher.with_annotations(others).extract(document.text for document in held_out)
    counts = sum_counts(count_matches(held_out, list(map(convert_scores, predicted)))).entities
    if counts.gold and counts.recall < MIN_TEACHER_RECALL:
        logger.info(
            "The teacher finds %.0f%% of the annotated entities, so its labels are not used.",
            100 * counts.recall,
        )
        return False
    return True


def convert_scores(predicted: Document) -> Document:
    """Return an annotation in which the uncertain predictions count neither way."""

    def get_score(item: Entity | Relation) -> float:
        return 1.0 if item.score is None else item.score

    kept = [i for i, e in enumerate(predicted.entities) if get_score(e) >= POSITIVE_ENTITY_SCORE]
    indices = {old_index: new_index for new_index, old_index in enumerate(kept)}
    relations = [
        r.model_copy(update={"head": indices[r.head], "tail": indices[r.tail]})
        for r in predicted.relations
        if r.head in indices and r.tail in indices and get_score(r) >= NEGATIVE_SCORE
    ]
    return Document(
        text=predicted.text,
        entities=[predicted.entities[index] for index in kept],
        relations=[r for r in relations if get_score(r) >= POSITIVE_RELATION_SCORE],
        disputed_entities=[
            e for e in predicted.entities if NEGATIVE_SCORE <= get_score(e) < POSITIVE_ENTITY_SCORE
        ],
        disputed_relations=[r for r in relations if get_score(r) < POSITIVE_RELATION_SCORE],
    )


def select_rehearsal_examples(
    annotated: Sequence[Example], taught: Sequence[Example]
) -> list[Example]:
    """Return a few teacher examples of each label that no annotation has, lest it be forgotten."""

    def list_labels(example: Example) -> set[str]:
        return {s.label for s in example.spans} | {r.label for r in example.relations if r.label}

    annotated_labels = {label for example in annotated for label in list_labels(example)}
    counts, selected = Counter[str](), []
    for example in taught:
        labels = list_labels(example) - annotated_labels
        if any(counts[label] < REHEARSAL_EXAMPLES for label in labels):
            counts.update(labels)
            selected.append(example)
    return selected
