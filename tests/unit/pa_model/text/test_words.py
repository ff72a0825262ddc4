import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from pa_model.text.shapes import SHAPE_COUNT, get_shape_ids
from pa_model.text.words import split_words


def remove_invisible(text):
    return regex.sub(r"\p{Cf}", "", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Norvex-owned", ["Norvex", "-", "owned"]),
        ("40mg, daily", ["40", "mg", ",", "daily"]),
        ("北京是Norvex的", ["北", "京", "是", "Norvex", "的"]),
        ("Cafe\u0301 😀 हिन्दी", ["Cafe\u0301", "😀", "हिन्दी"]),
        (" \n\u00a0", []),
        ("\ufeffNor\xadvex\u200e \u200b1\u20600", ["Nor\xadvex", "1\u20600"]),
    ],
)
def test_split_words(text, expected):
    words = split_words(text)
    assert [
        text[start:end] for start, end in zip(words.starts, words.ends, strict=True)
    ] == expected


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_words_cover_all_but_white_space_in_order(text):
    words = split_words(text)
    position = 0
    for index, (start, end) in enumerate(zip(words.starts, words.ends, strict=True)):
        assert position <= start < end
        assert not remove_invisible(text[position:start]).strip()
        assert words.get_word_range(start, end) == (index, index + 1)
        assert words.get_character_range(index, index + 1) == (start, end)
        assert remove_invisible(text[start:end]).startswith(words.tokens[index].lstrip(" "))
        position = end
    assert not remove_invisible(text[position:]).strip()
    assert all(0 <= i < SHAPE_COUNT for i in get_shape_ids(words.tokens, detect_caseless=True))
