from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flavormix_core.data.patterns import Groups, all_patterns, count_patterns


@given(st.integers(1, 6), st.sampled_from([2, 5, 24, 100]), st.integers(1, 300), st.integers(0, 99))
def test_patterns_count_sorted_tuples(jets, n_bins, events, seed):
    bins = np.random.default_rng(seed).integers(n_bins, size=(jets, events), dtype=np.uint8)
    patterns, index = count_patterns(bins, n_bins)
    expected = Counter(tuple(sorted(event)) for event in bins.T.tolist())
    assert dict(zip(map(tuple, patterns.bins.T.tolist()), patterns.counts, strict=True)) == expected
    assert np.array_equal(patterns.bins[:, index], np.sort(bins, axis=0))


@pytest.mark.parametrize("jets", range(1, 7))
def test_orderings_add_up_to_every_event(jets):
    assert all_patterns(Groups.single(jets), 5).events == 5**jets
