import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pa_model.text.segmentation import Segmentation
from pa_model.text.sentences import Boundary
from pa_model.text.windows import NO_WINDOW, cut_windows, find_best_windows

BOUNDARIES = st.lists(st.sampled_from([0] * 12 + [1, 1, 2]), max_size=200).map(lambda b: [0, *b])


@settings(derandomize=True, deadline=None)
@given(BOUNDARIES, st.integers(8, 40))
def test_each_short_range_is_in_a_window(boundaries, size):
    windows = np.array(cut_windows(boundaries, size, Boundary.PARAGRAPH))
    assert all(0 < end - start <= size for start, end in windows)
    assert len(windows) <= 1 + 6 * len(boundaries) / size
    starts = np.arange(len(boundaries))
    ends = np.minimum(len(boundaries), starts + size // 8 + 1)
    contexts = np.minimum(starts - windows[:, :1], windows[:, 1:] - ends)
    assert contexts.max(0).min() >= 0
    assert find_best_windows(windows, starts, ends).tolist() == contexts.argmax(0).tolist()


@settings(derandomize=True, deadline=None)
@given(BOUNDARIES, st.sampled_from(Boundary))
def test_windows_cover_the_text_and_contain_no_higher_boundary(boundaries, max_boundary):
    windows = cut_windows(boundaries, 16, max_boundary)
    assert {word for window in windows for word in range(*window)} == set(range(len(boundaries)))
    assert all(b <= max_boundary for start, end in windows for b in boundaries[start + 1 : end])


def test_windows_end_between_sentences():
    boundaries = Segmentation().split_text("One two three four five. " * 20).boundaries
    windows = cut_windows(boundaries, 32, Boundary.SENTENCE)
    assert all(start % 6 == end % 6 == 0 for start, end in windows)


def test_a_range_longer_than_a_window_has_none():
    windows = np.array(cut_windows([0] * 100, 16, Boundary.NONE))
    assert find_best_windows(windows, np.array([0]), np.array([17])) == [NO_WINDOW]
