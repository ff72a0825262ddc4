"""Predicts with one request for each passage."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from pa_model.document import Document
from pa_model.errors import ServiceError
from pa_model.formats.notes import quote_text
from pa_model.labels import LabelSet, LlmTeacherConfig
from pa_model.models.teachers.cache import AnswerCache
from pa_model.models.teachers.llm.answers import Answer, align_entities, align_relations
from pa_model.models.teachers.llm.endpoint import Endpoint
from pa_model.models.teachers.llm.errors import UnusableReplyError
from pa_model.models.teachers.llm.passages import Passage, cut_passages, merge_passages
from pa_model.models.teachers.llm.prompt import (
    Message,
    build_prompt,
    build_question,
    select_examples,
)
from pa_model.models.teachers.teacher import Teacher

logger = logging.getLogger(__name__)

MAX_PASSAGE_WORDS = 256
MAX_INITIAL_FAILURES = 8
"""If this many passages get unusable replies before any gets a valid one, prediction stops."""

_Outcome = Answer | UnusableReplyError


class LlmTeacher(Teacher):
    """A document with an unusable reply is returned unannotated, with an uncertainty of 1.

    `extract` raises `ServiceError` if no reply is usable, if the endpoint fails, or at
    `max_requests`. It raises `InputError` if the API key is missing.
    """

    def __init__(self, labels: LabelSet, config: LlmTeacherConfig, cache: AnswerCache) -> None:
        super().__init__(labels)
        self._config = config
        self._endpoint = Endpoint(labels, config, cache)

    @cached_property
    def _prompt(self) -> list[Message]:
        examples = select_examples(self.annotations, self.labels, self._config.examples)
        return build_prompt(self.labels, examples)

    def _reset_learned_state(self) -> None:
        vars(self).pop("_prompt", None)

    def _predict_documents(self, documents: Sequence[Document]) -> list[Document]:
        groups = [self._select_passages(document) for document in documents]
        questions = (build_question(passage.document) for group in groups for passage in group)
        outcomes = self._answer_questions(list(dict.fromkeys(questions)))
        predictions = []
        for document, passages in zip(documents, groups, strict=True):
            answers = [outcomes[build_question(passage.document)] for passage in passages]
            predictions.append(self._build_prediction(document, passages, answers))
        return predictions

    def _select_passages(self, document: Document) -> list[Passage]:
        passages = cut_passages(document, MAX_PASSAGE_WORDS)
        if not document.annotated:
            return passages
        return [p for p in passages if self.labels.relations and len(p.document.entities) > 1]

    def _answer_questions(self, questions: Sequence[str]) -> dict[str, _Outcome]:
        prompt = self._prompt

        def answer_question(question: str) -> _Outcome:
            try:
                return self._endpoint.get_answer(prompt, question)
            except UnusableReplyError as error:
                return error

        outcomes: dict[str, _Outcome] = {}
        has_answer = False
        executor = ThreadPoolExecutor(self._config.max_concurrent_requests)
        try:
            results = executor.map(answer_question, questions)
            for question, outcome in zip(questions, results, strict=True):
                outcomes[question] = outcome
                has_answer |= isinstance(outcome, Answer)
                if not has_answer and len(outcomes) == min(len(questions), MAX_INITIAL_FAILURES):
                    raise ServiceError(
                        f"the model {self._config.model} gave no usable reply: {outcome}. Use a "
                        "model that supports structured output, or set the teacher's `parameters`."
                    )
        finally:
            executor.shutdown(cancel_futures=True)
        return outcomes

    def _build_prediction(
        self, document: Document, passages: Sequence[Passage], outcomes: Sequence[_Outcome]
    ) -> Document:
        predicted_passages = []
        for (start, passage), outcome in zip(passages, outcomes, strict=True):
            if isinstance(outcome, UnusableReplyError):
                logger.warning("No prediction for %s: %s.", quote_text(document.text), outcome)
                return document.model_copy(update={"uncertainty": 1.0})
            entities = passage.entities
            if not passage.annotated:
                entities = align_entities(passage.text, outcome, self.labels)
            relations = align_relations(passage.text, outcome, entities, self.labels)
            predicted = Document(text=passage.text, entities=entities, relations=relations)
            predicted_passages.append(Passage(start, predicted))
        return merge_passages(document, predicted_passages, self.symmetric_labels)
