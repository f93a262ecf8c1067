import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

import tlcore as tl


@pytest.mark.parametrize("marginal", ["gaussian", "student", "hypercube"])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_it_accepts_exactly_the_good_classifiers_in_one_column(marginal, offset):
    X, y = tl.Problem(2, marginal, rate=0.1).sample(300, 0)
    X, y = X[:, :1] + offset, np.where(y > 0, "yes", "no")
    errors = np.mean((X.T >= X) != (y == "yes"), axis=1)  # of every cut
    opt = min(errors.min(), 1 - errors.max())
    for learner in (tl.LocalSearchClassifier(), tl.AveragingClassifier(), DummyClassifier()):
        model = learner.fit(X, y)
        outcome = tl.CertificateTester(ratio=1.5, n_jobs=1).test(X, y, model)
        assert outcome.accepted == (1 - model.score(X, y) <= 1.5 * opt + 0.01)
        assert 0 < outcome.lower_bound <= opt + 1e-12 and outcome.witness.verify(X, y)


def test_bad_input():
    X, y = tl.Problem(2).sample(100, 0)
    with pytest.raises(ValueError, match="needs labels, and a fitted model"):
        tl.CertificateTester().test(X, y)
    with pytest.raises(ValueError, match="must predict one of"):
        tl.CertificateTester().test(X, y, LogisticRegression().fit(X, y > 0))
