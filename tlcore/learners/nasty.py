"""Learning when an adversary has replaced some rows, points and labels alike."""

import warnings

import numpy as np
from scipy.linalg import eigvalsh

from tlcore.learners.base import BinaryClassifier
from tlcore.numerics.validation import Array, check_integer, check_number, require
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.polynomials.l1 import check_design_size
from tlcore.references.filter import SpectralFilter


class NastyNoiseClassifier(BinaryClassifier):
    """Filter the rows, then find the polynomial threshold function with their Chow parameters.

    The learner of Diakonikolas, Kane and Stewart (2018), for standard Gaussian rows of which a
    share eta has been replaced. The Chow parameters are the means of ``y H(x)`` over an orthonormal
    basis. Once the top eigenvalue is at most ``bound``, the replaced rows move them by
    ``O(sqrt(bound * eta))``, whatever the dimension.

    Departures: the filter is :class:`SpectralFilter`, whose tails come from a reference sample.
    Chow parameters are matched on the kept rows, which cancels their sampling error. There is no
    localisation to error ``O(eta)``. If the filter removes most rows, the learner warns and fits
    them all. With N polynomials, a cut or a step costs N operations a row, and the Gram ``N^2``.

    Args:
        degree: 1 learns a halfspace.
        bound: The top eigenvalue at which to stop filtering. It is multiplied by
            ``(1 + sqrt(N / n))^2``, about what ``n`` honest rows reach by chance.
        steps: Steps of the iteration that matches the Chow parameters.

    Attributes:
        filter_ (SpectralFilter): The fitted filter.
        polynomial_ (Polynomial): The classifier is its sign.

    >>> import tlcore as tl
    >>> X, y = tl.Problem(d=3, rate=0).sample(5000, random_state=0)
    >>> X[:250], y[:250] = [-20, 20, 0], 1
    >>> tl.NastyNoiseClassifier().fit(X, y).score(X[250:], y[250:]) > 0.99
    True
    """

    def __init__(self, degree: int = 1, *, bound: float = 1.05, steps: int = 100) -> None:
        self.degree = degree
        self.bound = bound
        self.steps = steps

    def _fit(self, X: Array, signs: Array) -> None:
        basis = Basis(X.shape[1], check_integer("degree", self.degree))
        check_design_size(len(X), basis.size)
        steps = check_integer("steps", self.steps)
        chance = (1 + np.sqrt(basis.size / len(X))) ** 2
        bound = chance * check_number("bound", self.bound, 1)
        self.filter_ = SpectralFilter(basis.degree, bound=bound).fit(X)
        if self.filter_.removed_ > 0.5:
            warnings.warn(
                f"The filter removed {self.filter_.removed_:.0%} of the rows, so they are far from "
                "standard Gaussian. The fit uses all rows and is not robust.",
                stacklevel=3,
            )
        else:
            kept = self.filter_.keep(X)
            X, signs = X[kept], signs[kept]

        with np.errstate(over="ignore", invalid="ignore"):
            features = basis.features(X)
            gram = features.T @ features
        require(np.isfinite(gram).all(), "The moments overflowed. Rescale, or lower the degree.")
        # This is gradient descent on a convex loss, whose curvature the top eigenvalue bounds.
        step, coef = 1 / eigvalsh(gram)[-1], np.zeros(basis.size)
        for _ in range(steps):
            coef += step * ((signs - np.clip(features @ coef, -1, 1)) @ features)
        self.polynomial_ = Polynomial(basis, coef)

    def _decide(self, X: Array) -> Array:
        return self.polynomial_(X)
