import numpy as np
import pytest

from tlcore.polynomials.basis import Basis
from tlcore.polynomials.moments import Moments
from tlcore.references.distributions import Gaussian
from tlcore.testers import moment


@pytest.mark.control("moment_matching", "moment-completeness")
def test_the_threshold_is_the_mean(patch):
    patch.setattr(
        moment, "deviation_threshold", lambda terms, variance, n, rate: (terms / n) ** 0.5
    )


@pytest.mark.control("moment_matching", "literal-tolerance")
def test_every_even_moment_is_one(patch):
    means = moment._gaussian_means
    patch.setattr(moment, "_gaussian_means", lambda basis: np.sign(means(basis)))


@pytest.mark.control("moment_matching", "moment-power", "k-wise")
def test_the_top_degree_is_not_compared(patch):
    means = Moments.means.fget

    def lower_means(moments):
        basis, values = moments.basis, means(moments)
        values[Basis(basis.d, basis.degree - 1, basis.family).size :] = 0
        return values

    patch.setattr(Moments, "means", property(lower_means))


@pytest.mark.control("moment_matching", "moment-cost")
def test_the_change_of_basis_is_dense(patch):
    patch.setattr(Gaussian, "orthonormaliser", lambda self, basis: np.eye(basis.size) + 0)


@pytest.mark.control("moment_matching", "moment-intolerance")
def test_values_are_clipped(patch):
    patch.setattr(Gaussian, "standardise", lambda self, X: np.clip(X, -3, 3))
