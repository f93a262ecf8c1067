from dataclasses import replace

import numpy as np
import pytest

import tlcore as tl
from tlcore.problems.hard import hidden_tilt
from tlcore.testers import stationarity
from tlcore.testers.stationarity import Evidence, stationarity_lower_bound

DAMAGE = {
    "none": lambda X, rng: X,
    "offset": lambda X, rng: X + 3,
    "huge offset": lambda X, rng: X + 1e9 * np.eye(X.shape[1])[-1],
    "outlier": lambda X, rng: np.vstack([1e12 * X[:1], X[1:]]),
    "ties": lambda X, rng: np.round(2 * X),
    "sorted": lambda X, rng: X[X[:, 1].argsort()],
    "heavy tails": lambda X, rng: X * rng.standard_cauchy((len(X), 1)),
    "pile": lambda X, rng: X * np.where(rng.random(X.shape) < 0.3, 1e-6, 1),
    "repeats": lambda X, rng: X[rng.integers(8, size=len(X))],
    "collinear": lambda X, rng: X[:, [0] * X.shape[1]],
    "tiny": lambda X, rng: 1e-300 * X,
    "skewed": lambda X, rng: np.exp(X) - 1,
}


def hostile(damage, seed):
    rng = np.random.default_rng([seed, *damage.encode()])
    n, d = rng.choice([8, 60, 400]), rng.integers(2, 4)
    X, w = DAMAGE[damage](rng.standard_normal((n, d)), rng), rng.standard_normal(d)
    y = np.where((X @ w > 0) ^ (rng.random(n) < rng.choice([0.01, 0.1, 0.4])), 1.0, -1.0)
    y[:2] = 1, -1
    return X, y, w + rng.choice([0, 0.3, 5]) * rng.standard_normal(d)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("damage", DAMAGE)
def test_the_bound_is_below_the_exact_optimum(damage, seed):
    X, y, w = hostile(damage, seed)
    exact = tl.ExactClassifier(fit_intercept=False, max_work=1).fit(X, y)
    assert 0 <= stationarity_lower_bound(X, y, w) <= exact.errors_ / len(X)


@pytest.mark.parametrize("lying", [False, True])
@pytest.mark.parametrize("sample", ["gaussian", "tilt", "skewed"])
def test_each_interval_of_angles_is_below_its_own_rivals(sample, lying, monkeypatch):
    """This is nearly tight at some angles, where the bound over all angles never is."""
    rng, propose = np.random.default_rng(0), stationarity.propose
    X, y = tl.Problem(3, noise="far", rate=0.1).sample(3000, 0)
    X, y = hidden_tilt(3000, 0) if sample == "tilt" else (X + (sample == "skewed") * X**2 / 4, y)
    X, w = X / np.abs(X).max(), np.eye(X.shape[1])[0]

    def inflated(*given):
        honest = propose(*given)
        return replace(honest, quartics=honest.quartics + np.eye(5)[0], error=honest.error + 0.1)

    if lying:
        monkeypatch.setattr(stationarity, "propose", inflated)
    evidence, rows = Evidence.measure(X, y, w), X @ stationarity._stationary_axes(X, y, w)
    u = rng.standard_normal((X.shape[1] - 1, 60))
    t, s = rows[:, :1], rows[:, 1:] @ (u / np.linalg.norm(u, axis=0))
    shares = []
    for low, high in [(0, 1e-4), (0.1, 0.3), (0.6, 0.62), (1.5, 1.7), (2, 2.01), (3.1, np.pi)]:
        rivals = np.hstack([np.cos(a) * t - np.sin(a) * s for a in np.linspace(low, high, 5)])
        with np.errstate(all="ignore"):
            shares.append(evidence.prove(low, high) / np.mean(y[:, None] * rivals < 0, 0).min())
    assert 0.8 < max(shares) <= 1


def test_a_failed_solver_proves_nothing(monkeypatch):
    monkeypatch.setattr("highspy.Highs.run", lambda self: None)
    assert stationarity_lower_bound(*tl.Problem(2).sample(2000, 0), np.array([1, 0])) == 0


@pytest.mark.parametrize("noise", ["massart", "far"])
def test_the_proved_ratio_is_about_five(noise):
    X, y = tl.Problem(5, noise=noise, rate=0.05).sample(320_000, 0)
    model = tl.SigmoidClassifier().fit(X, y)
    assert 1 < (1 - model.score(X, y)) / tl.StripTester().test(X, y, model).lower_bound < 6


def test_scale_and_sign_do_not_matter():
    X, y = tl.Problem(2, rate=0.1).sample(3000, 0)
    plain = stationarity_lower_bound(X, y, np.array([1, 0]))
    assert plain > 0.01
    assert stationarity_lower_bound(X * [1e100, 1e101], y, [-1, 0]) == pytest.approx(plain, 0.05)


def test_strips_that_are_all_far_from_the_boundary(monkeypatch):
    """Every slope of the narrow sigmoids is then 0."""
    rng = np.random.default_rng(0)
    X = rng.choice([-1.0, 1.0], (400, 2))
    y = X[:, 0] * np.where(rng.random(400) < 0.2, -1, 1)
    monkeypatch.setattr(stationarity, "_stationary_axes", lambda *_: np.diag([100.0, 1]))
    assert 0 <= stationarity_lower_bound(X, y, [1, 0]) <= np.mean(y != X[:, 0])
