"""The usual integer program for the least errors of a halfspace: a peer for ``certify``."""

from typing import Any

import highspy
import numpy as np

from tlcore.numerics.geometry import unit_rows, whitening
from tlcore.numerics.validation import Array

MARGIN = 1e-4


def integer_program(Z: Array, **options: Any) -> highspy.Highs:
    """A HiGHS model, ready to run with these options, in which a binary variable excuses each row.

    It asks for a small margin on the whitened rows, so its lower bound is not a proof.
    """
    W, model = unit_rows(Z, whitening(Z)), highspy.Highs()
    W[np.abs(W) <= 1e-9] = 0  # HiGHS refuses entries this small
    for name, value in ({"output_flag": False} | options).items():
        model.setOptionValue(name, value)
    v, excused = model.addVariables(W.shape[1], lb=-1, ub=1), model.addBinaries(len(W))
    model.addConstrs(W @ v + (np.abs(W).sum(axis=1) + MARGIN) * excused >= MARGIN)
    model.setObjective(excused.sum())
    return model
