import numpy as np
import pytest
from scipy.optimize import linprog

from tlcore.learners import exact
from tlcore.search.exact import ExactSearch


@pytest.mark.control("noise_breaks_learning", "lp-infeasible")
def test_margins_of_zero_are_allowed(patch):
    def separate(X, y):
        return linprog(np.zeros(X.shape[1]), -y[:, None] * X, 0 * y, bounds=(None, None)).x

    patch.chapter["separate"] = separate


@pytest.mark.control("noise_breaks_learning", "vc-samples")
def test_the_mean_of_the_signed_rows_is_returned(patch):
    def average(Z, budget, rng):
        search = ExactSearch(Z, Z.mean(axis=0), budget, rng)
        search.bound = search.errors
        return search

    patch.setattr(exact, "fewest_errors", average)


@pytest.mark.control("noise_breaks_learning", "erm-time")
def test_local_search_is_called_optimal(patch):
    def trust(search, *_):
        search.bound = search.errors
        yield search.bound

    patch.setattr(ExactSearch, "bounds", trust)
