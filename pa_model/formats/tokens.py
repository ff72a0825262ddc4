"""Converts pre-tokenized input to a text, and token ranges to character offsets."""

from collections.abc import Hashable, Sequence
from itertools import accumulate

from pa_model.errors import InputError
from pa_model.formats.builder import RawEntity
from pa_model.formats.tags import decode_tags


class TokenizedText:
    """Tokens joined with one space. `location` names their record in errors."""

    def __init__(self, tokens: Sequence[str], location: str) -> None:
        self.text = " ".join(tokens)
        self._location = location
        self._starts = list(accumulate((len(token) + 1 for token in tokens), initial=0))

    def build_entity(
        self, key: Hashable, start: int, end: int, label: str | None, *, inclusive: bool = False
    ) -> RawEntity:
        """Return the entity on a range of tokens, whose `end` is exclusive unless `inclusive`.

        Raises:
            InputError: The range is empty or outside the tokens.
        """
        token_count, stop = len(self._starts) - 1, end + inclusive
        if not 0 <= start < stop <= token_count:
            raise InputError(
                f"{self._location}: the entity {start}-{end} is outside its {token_count} tokens. "
                f"Count tokens from 0, end {'inclusive' if inclusive else 'exclusive'}."
            )
        return RawEntity(key, self._starts[start], self._starts[stop] - 1, label)

    def build_tagged_entities(self, tags: Sequence[str]) -> list[RawEntity]:
        """Return the entities that `tags` mark. Raises `InputError` unless each token has one."""
        if len(tags) != (token_count := len(self._starts) - 1):
            raise InputError(
                f"{self._location}: there are {token_count} tokens but {len(tags)} tags. "
                "Give each token one tag."
            )
        return [self.build_entity(span, *span) for span in decode_tags(tags)]
