from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.stats import norm

import tlcore as tl
from tlcore.polynomials.sandwich import largest_gap
from tlcore.worst_cases.gaussian import gaussian_mass
from tlcore.worst_cases.halfspace_proof import Pair

OPT = 0.02
HALFSPACE_PAIRS = {
    "sigmoid, strips": (tl.SigmoidClassifier(), tl.StripTester(width=0.01), {"width": 0.25}),
    "ramp, strips": (tl.SigmoidClassifier(), tl.StripTester(), {"loss": "ramp", "width": 2.5}),
    "sigmoid, Gaussian": (tl.SigmoidClassifier(), tl.Gaussian(), {"width": 0.1}),
    "averaging, strips": (tl.AveragingClassifier(), tl.StripTester(width=0.01, degree=6), {}),
    "averaging, Gaussian": (tl.AveragingClassifier(), tl.Gaussian(), {}),
    "averaging, moments": (tl.AveragingClassifier(), tl.MomentTester(6), {}),
}
LOW_DEGREE_TESTERS = {
    "moments": tl.MomentTester(4),
    "more moments": tl.MomentTester(8),
    "spectral": tl.SpectralTester(2, bound=1.2),
    "Gaussian": tl.Gaussian(),
}


@cache
def solved(name):
    if name in LOW_DEGREE_TESTERS:
        return tl.worst_case(tl.LowDegreeClassifier(4), LOW_DEGREE_TESTERS[name])
    learner, tester, options = HALFSPACE_PAIRS[name]
    return tl.worst_case(learner, tester, opt=OPT, **options)


@pytest.mark.parametrize("name", HALFSPACE_PAIRS)
def test_a_sample_shows_all_that_is_claimed_of_the_distribution(name):
    (_, tester, options), case = HALFSPACE_PAIRS[name], solved(name)
    assert case.attained <= case.proved <= 1.25 * case.attained
    X, y = case.sample(2**17, random_state=0, balanced=True)
    t, s = X.T
    assert np.mean(y * t < 0) == pytest.approx(case.attained, rel=0.02)
    assert tl.ExactClassifier(fit_intercept=False).fit(X, y).errors_ <= 1.02 * OPT * len(X)
    slope = np.cosh(t / 2 / options.get("width", np.inf)) ** -2.0
    if "loss" in options:
        slope = np.interp(abs(t), [2.5 / 6, 2.5 / 2], [1, 0])
    assert abs(np.average(y * s, weights=slope)) < 0.01
    judge = tl.MomentTester(6) if isinstance(tester, tl.Gaussian) else tester
    assert judge.test(X, model=tl.AveragingClassifier().fit([[1, 0], [-1, 0]], [1, 0])).accepted


@pytest.mark.parametrize("name", LOW_DEGREE_TESTERS)
def test_no_polynomial_fits_the_labels_of_the_low_degree_case(name):
    case, tester = solved(name), LOW_DEGREE_TESTERS[name]
    assert case.attained <= case.proved <= case.attained + 0.05 * (case.attained - case.opt)
    X, y = case.sample(2**15, random_state=0, balanced=True)
    assert tl.LowDegreeClassifier(4).fit(X[:, :1], y).l1_loss_ > 0.95
    assert tl.ExactClassifier().fit(X[:, :1], y).errors_ / len(X) == pytest.approx(case.opt, 0.02)
    judges = {"Gaussian": tl.MomentTester(8), "spectral": tl.SpectralTester(2, bound=1.25)}
    assert judges.get(name, tester).test(X).accepted


@pytest.mark.parametrize(("name", "inflation"), [("moments", 1), ("spectral", 1.2)])
def test_low_degree_excess_is_the_christoffel_function(name, inflation):
    case, truth = solved(name), inflation * largest_gap(4) / 2
    assert 0.99 * truth <= case.attained - case.opt <= truth <= case.proved - case.opt


def test_proof_is_above_a_plain_linear_program():
    edges = np.r_[np.arange(0, 2.15, 0.05), np.inf]
    t, masses = edges[:-1] + 0.025, 2 * np.diff(norm.cdf(edges))
    s = np.sinh(np.linspace(-3, 3, 50))
    T, S, Y = (a.ravel() for a in np.meshgrid(t, s, [-1, 1], indexing="ij"))
    M = np.repeat(masses, 2 * len(s))
    moments = sparse.kron(sparse.eye(len(t)), np.repeat(s, 2) ** np.arange(5)[:, None])
    equations = sparse.vstack([moments, M * Y * S / np.cosh(T / 0.5) ** 2])
    means = np.r_[np.tile([1, 0, 1, 0, 3], len(t)), 0]
    errors = [
        -linprog(-M * (Y < 0), [M * (Y * (T + slope * S) < 0)], [OPT], equations, means).fun
        for slope in (0.15, 0.25)
    ]
    assert 0.8 * solved("sigmoid, strips").proved < max(errors) < solved("sigmoid, strips").proved


def test_averaging_lies_between_the_classical_attack_and_the_classical_bound():
    case = solved("averaging, Gaussian")
    X, y = tl.Problem(2, noise="far", rate=OPT).sample(400_000, random_state=0)
    attack = 1 - tl.AveragingClassifier().fit(X, y).score(X, y)
    angle = np.arcsin(4 * norm.pdf(norm.isf(OPT / 2)) / np.sqrt(2 / np.pi))
    assert attack < case.attained < case.proved < OPT + angle / np.pi


def test_proof_is_near_behind_wide_strips_with_little_noise():
    tester = tl.StripTester(refine=False)
    case = tl.worst_case(tl.SigmoidClassifier(), tester, opt=0.001, width=0.5, tolerance=0.2)
    assert case.attained <= case.proved <= 1.25 * case.attained


def test_proof_is_near_at_the_least_opt():
    case = tl.worst_case(tl.AveragingClassifier(), tl.StripTester(width=1e-4), opt=1e-4)
    assert case.attained <= case.proved <= 1.25 * case.attained


def test_the_gradient_vanishes_for_a_loss_far_narrower_than_opt():
    case = tl.worst_case(tl.SigmoidClassifier(), tl.Gaussian(), opt=0.25, width=1e-5)
    boxes = case.distribution
    (near, low), (far, high) = boxes.low.T, boxes.high.T
    weights = boxes.masses * (np.tanh(far / 2e-5) - np.tanh(near / 2e-5)) / (far - near)
    s = (norm.pdf(low) - norm.pdf(high)) / gaussian_mass(low, high)
    assert abs(np.average(boxes.labels * s, weights=weights)) < 1e-3


def test_the_search_for_a_width_ends_when_width_is_irrelevant(monkeypatch):
    monkeypatch.setattr(Pair, "kernel", lambda self, t: np.ones_like(t))
    case = tl.worst_case(tl.SigmoidClassifier(), tl.Gaussian(), opt=OPT)
    assert case.attained == pytest.approx(solved("averaging, Gaussian").attained, rel=0.05)


def test_gaussian_mass_keeps_its_digits_in_both_tails():
    masses = gaussian_mass(np.array([-10, 9]), np.array([-9, 10]))
    assert masses == pytest.approx(norm.sf(9) - norm.sf(10), rel=1e-12, abs=0)


def test_second_moments_protect_nothing():
    case = tl.worst_case(tl.SigmoidClassifier(), tl.StripTester(degree=2, width=0.01))
    assert case.attained > 0.49


@pytest.mark.parametrize("name", [*HALFSPACE_PAIRS, *LOW_DEGREE_TESTERS])
def test_verify_needs_no_optimiser_and_refuses_a_smaller_bound(name, monkeypatch):
    case = solved(name)
    for solver in "low_degree_program.linprog", "halfspace_program.highspy", "simplex._pivot":
        monkeypatch.setattr(f"tlcore.worst_cases.{solver}", None)
    assert case.verify()
    assert not replace(case, proved=0.999 * case.proved).verify()
    assert case.proved == 0.5 or not replace(case, opt=1.01 * case.opt).verify()


def test_edited_duals_never_prove_less_than_is_attained():
    case, rng = solved("sigmoid, strips"), np.random.default_rng(0)
    proof = case.proof
    for scale in 1e-4, 1e-2, 1:
        duals = [
            d._replace(
                price=d.price * (1 - scale * rng.random()),
                polynomials=d.polynomials
                - scale * rng.random(d.polynomials.shape) * [9, 0, 1, 0, 0],
            )
            for d in proof.duals
        ]
        assert replace(proof, duals=duals).bound(OPT) >= case.attained


@pytest.mark.parametrize("name", ["sigmoid, strips", "sigmoid, Gaussian"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e307, -1e307])
def test_a_number_out_of_range_proves_nothing(name, bad):
    proof = solved(name).proof
    first, *rest = proof.duals
    for edit in {"price": bad}, {"multiplier": bad}:
        assert replace(proof, duals=[first._replace(**edit), *rest]).bound(OPT) == 0.5
    for field in "cells", "cotangents":
        edges = getattr(proof, field).copy()
        edges[1] = bad
        assert replace(proof, **{field: edges}).bound(OPT) == 0.5


def test_coefficients_of_low_precision_are_checked_in_full_precision():
    proof = solved("sigmoid, strips").proof
    single = [d._replace(polynomials=d.polynomials.astype(np.float32)) for d in proof.duals]
    double = [d._replace(polynomials=d.polynomials.astype(float)) for d in single]
    assert replace(proof, duals=single).bound(OPT) == replace(proof, duals=double).bound(OPT)


def test_a_proof_with_a_gap_or_for_another_tester_fails():
    case = solved("sigmoid, strips")
    proof, pair = case.proof, case.proof.pair
    for edit in [
        {"cotangents": proof.cotangents[1:], "duals": proof.duals[1:]},
        {"duals": proof.duals[:-1]},
        {"cells": proof.cells[:-1]},
        {"pair": replace(pair, degree=2)},
        {"pair": replace(pair, strips=pair.strips[::2])},
        {"pair": replace(pair, width=pair.width / 10)},
    ]:
        assert not replace(case, proof=replace(proof, **edit)).verify()
    assert not replace(case, width=case.width / 10).verify()
    case = solved("more moments")
    for edit in {"moments": 4}, {"degree": 1}, {"inflation": 1.5}:
        assert not replace(case, proof=replace(case.proof, **edit)).verify()


@pytest.mark.parametrize(
    ("learner", "tester", "options", "message"),
    [
        (tl.ExactClassifier(), tl.StripTester(), {}, "pairs are AveragingClassifier"),
        (tl.SigmoidClassifier(), tl.SpectralTester(), {}, "no program"),
        (tl.SigmoidClassifier(), tl.StripTester(tails=False), {}, "tails"),
        (tl.SigmoidClassifier(), tl.StripTester(), {"opt": 0}, "opt must"),
        (tl.AveragingClassifier(), tl.Gaussian([0, 1]), {}, "standard Gaussian"),
        (tl.AveragingClassifier(), tl.Gaussian(), {"loss": "ramp"}, "SigmoidClassifier only"),
        (tl.LowDegreeClassifier(), tl.MomentTester(reference=tl.Hypercube()), {}, "standard"),
        (tl.LowDegreeClassifier(), tl.Gaussian(), {"opt": 0.1}, "chooses opt"),
        (tl.LowDegreeClassifier(99), tl.Gaussian(), {}, "degree must"),
    ],
)
def test_other_requests_are_refused(learner, tester, options, message):
    with pytest.raises(ValueError, match=message):
        tl.worst_case(learner, tester, **options)


def test_every_group_of_strips_has_the_gaussian_moments_exactly():
    case = solved("averaging, strips")
    boxes, edges = case.distribution, case.proof.groups
    group = np.searchsorted(edges, boxes.low[:, 0], side="right") - 1
    for power, mean in enumerate([1, 0, 1, 0, 3, 0, 15]):
        totals = np.bincount(group, boxes.masses * boxes.low[:, 1] ** power)
        assert totals / (2 * np.diff(norm.cdf(edges))) == pytest.approx(mean, abs=1e-5)
