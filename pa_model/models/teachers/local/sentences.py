"""The sentences of a document, as the checkpoints read them."""

from dataclasses import dataclass

from pa_model.document import Entity
from pa_model.text.segmentation import Segmentation, TokenFormat
from pa_model.text.sentences import Boundary
from pa_model.text.windows import cut_windows
from pa_model.text.words import Words

MAX_SENTENCE_WORDS = 128
"""A longer sentence is cut into overlapping windows."""
_SEGMENTATION = Segmentation(token_format=TokenFormat.NORMALIZED)


@dataclass(frozen=True)
class Sentence:
    document_index: int
    words: Words
    """The normalized tokens, with their offsets in the document."""

    @property
    def tokens(self) -> tuple[str, ...]:
        return tuple(self.words.tokens)

    def join_tokens(self, start: int, end: int) -> str:
        return "".join(self.words.tokens[max(0, start) : end]).strip()

    def contains_entity(self, entity: Entity) -> bool:
        return self.words.starts[0] < entity.end and entity.start < self.words.ends[-1]


def split_sentences(document_index: int, text: str) -> list[Sentence]:
    split = _SEGMENTATION.split_text(text)
    starts, ends = split.words.starts, split.words.ends
    return [
        Sentence(document_index, Words(split.tokens[start:end], starts[start:end], ends[start:end]))
        for start, end in cut_windows(split.boundaries, MAX_SENTENCE_WORDS, Boundary.NONE)
    ]
