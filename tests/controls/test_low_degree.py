import pytest

from tlcore.learners import low_degree
from tlcore.polynomials import l1, regression


@pytest.mark.control("low_degree", "sign-rounding", "degree-rate")
def test_least_squares_replaces_l1(patch, least_squares):
    patch.setattr(l1, "solve_l1", least_squares)
    patch.setattr(regression, "solve_l1", least_squares)


@pytest.mark.control("low_degree", "threshold-rounding")
def test_the_cut_is_always_zero(patch):
    patch.setattr(low_degree, "best_threshold", lambda scores, signs: (0.0, 0))


@pytest.mark.control("low_degree", "low-degree-cost", "low-degree-rows")
def test_only_the_first_rows_are_read(patch):
    def first_rows(X, signs, degree):
        fit = regression.nearest_polynomial(X[:64], signs[:64], degree)
        return fit._replace(values=fit.polynomial(X), doubtful=False)

    patch.setattr(low_degree, "nearest_polynomial", first_rows)


@pytest.mark.control("low_degree", "improper")
def test_the_degree_is_ignored(patch):
    fit = regression.nearest_polynomial
    patch.setattr(low_degree, "nearest_polynomial", lambda X, signs, degree: fit(X, signs, 1))
