from collections import deque

import numpy as np
import pytest

from tlcore.numerics.validation import check_points


class ColumnFrame:
    """Like a polars frame: each column has its own type, and one array of them all is float."""

    def __init__(self, rows):
        self.columns = ["time", "weight"]
        self.values = dict(zip(self.columns, map(np.array, zip(*rows))))

    def __getitem__(self, name):
        return self.values[name]

    def __array__(self, dtype=None, copy=None):
        return np.column_stack(list(self.values.values()))


@pytest.mark.parametrize("wrap", [ColumnFrame, deque])
def test_a_container_cannot_round_integers_unnoticed(wrap):
    with pytest.raises(ValueError, match="more digits"):
        check_points(wrap([(2**60, 0.5), (2**60 + 1, 0.5)]))
    assert check_points(wrap([(2**60, 0.5), (3, 0.5)])).tolist() == [[2**60, 0.5], [3, 0.5]]
