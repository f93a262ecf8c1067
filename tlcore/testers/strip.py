"""The strip tester."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from tlcore.numerics.validation import Array, check_integer, check_number
from tlcore.polynomials.basis import Basis
from tlcore.polynomials.moments import MAX_MOMENTS
from tlcore.references.distributions import Reference
from tlcore.testers.base import Sample, Tester, deviation_threshold
from tlcore.testers.outcome import Outcome
from tlcore.testers.partition import Strips
from tlcore.testers.stationarity import stationarity_lower_bound


class StripTester(Tester):
    """Cut space into strips along a direction, and test Gaussian moments in each.

    The tester of survey section 3.1.2, after Diakonikolas et al. (2023) and Gollakota et al.
    (2024). Each strip's mass, and the moments of its rows orthogonal to the direction, are compared
    with the standard Gaussian's. The errors are pooled into one statistic, whose threshold is set
    only to hold the false-alarm rate. We add two tail bins, and do not test powers of the position
    inside a strip, which the soundness argument does not use.

    The ``witness`` is the :class:`~tlcore.testers.partition.Strips`, whose ``wedge_bound(angle)``
    limits how far any nearby halfspace can disagree. The verdict ignores labels, so it does not say
    that the direction is good. With labels, ``lower_bound`` does: it is the published argument with
    explicit constants, for halfspaces through the origin. At degree 2 the test is one pass over the
    rows, at about ``3 d^2`` operations a row.

    Parameters
    ----------
    direction : array, optional
        The normal of the halfspace under test. By default, the ``coef_`` of the model tested.
    width : float
        The width of a strip, which is the survey's epsilon.
    degree : int
    tails : bool
        ``False`` gives the survey's literal strips, which stop at ``sqrt(log(1 / width))`` and
        leave the rest unchecked.
    false_alarm : float
        A Gaussian sample is rejected with at most this probability, if the direction was chosen
        without seeing it.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((20_000, 3))
    >>> StripTester(direction=[1, 0, 0]).test(X).verdict
    'accept'
    >>> X[:1000, 0] = 0.01  # a pile beside the boundary
    >>> StripTester(direction=[1, 0, 0]).test(X).verdict
    'reject'
    """

    def __init__(
        self,
        direction: Any = None,
        *,
        width: float = 0.1,
        degree: int = 2,
        tails: bool = True,
        false_alarm: float = 0.01,
    ) -> None:
        self.direction = direction
        self.width = width
        self.degree = degree
        self.tails = tails
        self.false_alarm = false_alarm

    def _test(self, sample: Sample, reference: Reference) -> Outcome:
        false_alarm = check_number("false_alarm", self.false_alarm, 0, 1, strict=True)
        n, d = sample.X.shape
        direction = sample.normal(self.direction)
        edges = survey_edges(check_number("width", self.width, 1e-4, 0.9))
        basis = Basis(d - 1, check_integer("degree", self.degree, 2))
        expected = np.diff(ndtr(edges), prepend=0, append=1)
        terms = len(expected) * basis.size
        basis.check_size(MAX_MOMENTS * 10 // len(expected))
        if n < terms:
            return Outcome.too_few_rows(n, terms)

        # Under the Gaussian, the features 1{strip j} H(z) / sqrt(mass j) are orthonormal.
        strips = Strips(sample.X, direction, edges, basis.degree)
        deviations = strips.masses[:, None] * [moments.means for moments in strips.moments]
        deviations[:, 0] -= expected
        errors = (deviations**2).sum(axis=1) / expected
        if not np.isfinite(errors.sum()):
            return Outcome.overflow("the moment error over strips")
        if not self.tails:
            errors[[0, -1]] = 0
        leverage_square = reference.leverage_variance(basis) + basis.size**2 if d > 1 else 1
        leverage_variance = leverage_square * (1 / expected).sum() - terms**2
        worst = np.concatenate([[-np.inf], edges, [np.inf]])[errors.argmax() :][:2]
        signs = sample.signs
        return Outcome.compare(
            "the moment error over strips",
            np.sqrt(errors.sum()),
            deviation_threshold(terms - 1, leverage_variance, n, false_alarm),
            f"the largest part is in the strip from {worst[0]:.3g} to {worst[1]:.3g}",
            witness=strips,
            lower_bound=0.0
            if signs is None
            else stationarity_lower_bound(sample.X, signs, direction),
            origin_only=True,
        )


def survey_edges(width: float) -> Array:
    """Edges at the multiples of ``width``, out to ``sqrt(log(1 / width))`` on each side."""
    count = np.ceil(np.sqrt(np.log(1 / width)) / width)
    return width * np.arange(-count, count + 1)
