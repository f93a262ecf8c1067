import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from tlcore.learners.exact import ExactClassifier
from tlcore.learners.local_search import LocalSearchClassifier
from tlcore.numerics.budget import Budget
from tlcore.numerics.geometry import count_errors, signed_rows
from tlcore.problems.noise import NOISES
from tlcore.problems.problem import Problem
from tlcore.search.local import search_halfspace


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("noise", NOISES)
def test_matches_the_planted_halfspace(noise, intercept):
    problem = Problem(8, noise=noise, threshold=1.0 * intercept)
    X, y = problem.sample(10_000, 0)
    model = LocalSearchClassifier(fit_intercept=intercept).fit(X, y)
    assert model.errors_ == (model.predict(X) != y).sum() <= (problem.clean_labels(X) != y).sum()


def test_offsets_scales_and_singular_columns_do_not_matter():
    X, y = Problem(3, noise="probit", rate=0.1, direction=[1, 1, 1]).sample(300, 0)
    awkward = np.column_stack([X * [1, 1e-9, 1e9] + [1.7e9, 0, 0], 2 * X[:, 2], [14.62] * 300])
    assert (
        LocalSearchClassifier().fit(awkward, y).errors_ <= ExactClassifier().fit(X, y).errors_ + 1
    )


def test_is_repeatable_and_never_worse_than_its_start():
    X, y = Problem(4, noise="boundary", rate=0.2).sample(500, 0)
    first, second = (LocalSearchClassifier(fit_intercept=False).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.coef_, second.coef_)
    Z = signed_rows(X, y, False)
    v = search_halfspace(Z, np.random.default_rng(1), Budget(max_work=0), start=first.coef_[0])
    assert count_errors(Z, v) <= first.errors_


def test_a_score_lost_in_rounding_is_an_error():
    assert count_errors(np.array([[0.1, 0.2, -0.3], [0, 0, 0], [1e-200, 0, 0]]), np.ones(3)) == 2


def test_estimator_contract():
    check_estimator(LocalSearchClassifier(), on_skip=None)
