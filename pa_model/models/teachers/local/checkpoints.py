"""Runs the named entity and entailment checkpoints, and caches their answers."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from pa_model.errors import ModelError
from pa_model.models.teachers.cache import AnswerCache

if TYPE_CHECKING:
    import torch

BATCH_SIZE = 16
MAX_SUBWORDS = 512
MAX_LOADED_NETWORKS = 4
MAX_ACRONYM_LENGTH = 3
"""Longer upper-case words are converted to title case, or else they read as organizations."""
_LOADING_LOCK = threading.Lock()


class TypedSpan(NamedTuple):
    """A range of a sentence's words, with a type of the checkpoint or of a pattern."""

    start: int
    end: int
    type: str
    confidence: float


class _Checkpoint:
    """Loads on the first query that the cache cannot answer. Threads may share an instance."""

    auto_class: str

    def __init__(self, name: str, device: "str | torch.device | None", cache: AnswerCache) -> None:
        self._name, self._device, self._cache = name, device, cache

    @cached_property
    def class_names(self) -> list[str]:
        def read_class_names(_: object) -> list[list[str]]:
            id_to_label = _load_pretrained("AutoConfig", self._name).id2label
            return [[id_to_label[index] for index in range(len(id_to_label))]]

        return list(self._cache.compute_answers(self._name, ["classes"], read_class_names, 1)[0])

    def _run_network(self, *texts: Sequence[str]) -> tuple["torch.Tensor", list[Any]]:
        """Return the logits on the CPU, and each input's encoding."""
        import torch

        # A tokenizer's padding and truncation are mutable state.
        with _LOADING_LOCK:
            tokenizer, network = _load_network(self.auto_class, self._name, self._device)
            inputs = tokenizer(
                *map(list, texts),
                padding=True,
                truncation=True,
                max_length=MAX_SUBWORDS,
                return_tensors="pt",
            )
        with torch.inference_mode():
            return network(**inputs.to(network.device)).logits.cpu(), inputs.encodings


class EntityRecognizer(_Checkpoint):
    auto_class = "AutoModelForTokenClassification"

    @property
    def types(self) -> set[str]:
        return {_get_type(name) for name in self.class_names} - {"O"}

    def find_spans(self, sentences: Sequence[tuple[str, ...]]) -> list[list[TypedSpan]]:
        """Each sentence is its tokens, with their leading spaces."""
        answers = self._cache.compute_answers(self._name, sentences, self._tag_batch, BATCH_SIZE)
        return [[TypedSpan(*span) for span in spans] for spans in answers]

    def _tag_batch(self, sentences: Sequence[tuple[str, ...]]) -> list[list[TypedSpan]]:
        sentences = [tuple(map(_convert_upper_case, tokens)) for tokens in sentences]
        logits, encodings = self._run_network(["".join(tokens) for tokens in sentences])
        confidences, classes = (values.tolist() for values in logits.softmax(-1).max(-1))
        return list(map(self._decode_spans, sentences, encodings, classes, confidences))

    def _decode_spans(
        self, tokens: Sequence[str], encoding: Any, classes: list[int], confidences: list[float]
    ) -> list[TypedSpan]:
        """A word takes the class of its first subword."""
        spans: list[TypedSpan] = []
        for index, (token, end) in enumerate(
            zip(tokens, accumulate(map(len, tokens)), strict=True)
        ):
            subword = encoding.char_to_token(end - len(token.lstrip(" ")))
            name = "O" if subword is None else self.class_names[classes[subword]]
            if name == "O":
                continue
            span = TypedSpan(index, index + 1, _get_type(name), round(confidences[subword], 4))
            is_inside = not name.startswith(("B-", "S-", "U-")) or not token.startswith(" ")
            if spans and is_inside and (spans[-1].end, spans[-1].type) == (index, span.type):
                first = spans.pop()
                confidence = min(first.confidence, span.confidence)
                span = span._replace(start=first.start, confidence=confidence)
            spans.append(span)
        return spans


class EntailmentScorer(_Checkpoint):
    auto_class = "AutoModelForSequenceClassification"

    def score_hypotheses(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the log odds that each premise entails its hypothesis."""
        return self._cache.compute_answers(self._name, pairs, self._score_batch, BATCH_SIZE)

    def _score_batch(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        names = [name.lower() for name in self.class_names]
        if "entailment" not in names:
            raise ModelError(
                f"entailment_model {self._name} has no class 'entailment', only {', '.join(names)}"
            )
        logits, _ = self._run_network(*zip(*pairs, strict=True))
        index = names.index("entailment")
        others = logits[:, [other for other in range(len(names)) if other != index]]
        return [round(value, 3) for value in (logits[:, index] - others.logsumexp(1)).tolist()]


@lru_cache(maxsize=MAX_LOADED_NETWORKS)
def _load_network(
    auto_class: str, name: str, device: "str | torch.device | None"
) -> tuple[Any, Any]:
    """Return the tokenizer and the network, which all teachers of a process share."""
    from pa_model.inference.runtime import create_runtime

    network = _load_pretrained(auto_class, name, dtype="float32")
    return _load_pretrained("AutoTokenizer", name), network.to(create_runtime(device).device).eval()


def _load_pretrained(auto_class: str, name: str, **options: str) -> Any:
    import transformers

    from pa_model.models.hub import prepare_hub

    prepare_hub()
    try:
        loader = getattr(transformers, auto_class)
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"cannot load the teacher's checkpoint {name}: {str(error).strip().splitlines()[0]}\n"
            "Under `teacher:` in the label file, give a Hugging Face name or a directory, or "
            "`dictionary`, which needs no download."
        ) from error


def _get_type(class_name: str) -> str:
    return class_name[2:] if class_name[1:2] == "-" else class_name


def _convert_upper_case(token: str) -> str:
    is_word = token.isupper() and len(token.lstrip(" ")) > MAX_ACRONYM_LENGTH
    return token.title() if is_word else token
