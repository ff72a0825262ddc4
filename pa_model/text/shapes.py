"""Word shapes: the capitalization and spacing of a token, as an integer."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

SHAPE_COUNT = 14
_LOWERCASE, _CASELESS = 0, 5


def get_shape_ids(tokens: Sequence[str], detect_caseless: bool) -> Iterable[int]:
    """Return each token's shape, below `SHAPE_COUNT`.

    With `detect_caseless`, the words of a window without any capital have the shape of a script
    without case, because there lower case is no evidence against a name.
    """
    shape_ids = map(_get_shape_id, tokens)
    if detect_caseless and "".join(tokens).islower():
        return (i + 2 * _CASELESS * (i // 2 == _LOWERCASE) for i in shape_ids)
    return shape_ids


@lru_cache(maxsize=2**16)
def _get_shape_id(token: str) -> int:
    word = token.lstrip(" ")
    matches = (
        word.islower(),
        word.isupper() and len(word) > 1,
        word.istitle(),
        word.isdigit(),
        word.lower() != word,
        word.isalpha(),
        True,
    )
    return 2 * matches.index(True) + (word == token)
