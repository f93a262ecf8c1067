"""Which learner and tester give which program."""

from dataclasses import replace
from typing import Any

import numpy as np

from tlcore.learners.averaging import AveragingClassifier
from tlcore.learners.low_degree import LowDegreeClassifier
from tlcore.learners.sigmoid import SigmoidClassifier
from tlcore.numerics.validation import check_choice, check_integer, check_number, require
from tlcore.references.distributions import Gaussian
from tlcore.testers.moment import MomentTester
from tlcore.testers.spectral import SpectralTester
from tlcore.testers.strip import StripTester
from tlcore.worst_cases.case import WorstCase
from tlcore.worst_cases.halfspace_program import HalfspaceProgram
from tlcore.worst_cases.halfspace_proof import Pair
from tlcore.worst_cases.low_degree_program import LowDegreeProgram
from tlcore.worst_cases.low_degree_proof import LowDegreeProof
from tlcore.worst_cases.refinement import refine

TESTERS: dict[type, list[type]] = {  # a subclass may do anything, so only these very classes do
    AveragingClassifier: [MomentTester, StripTester, Gaussian],
    SigmoidClassifier: [MomentTester, StripTester, Gaussian],
    LowDegreeClassifier: [MomentTester, SpectralTester, Gaussian],
}
WIDEST = {"sigmoid": 0.5, "ramp": 3.0}  # the ramp weighs a band six times thinner than its width
MAX_PLANE_DEGREE, MAX_LINE_DEGREE, MOST_WIDTHS = 12, 24, 10


def worst_case(
    learner: Any,
    tester: Any,
    *,
    opt: float | None = None,
    loss: str = "sigmoid",
    width: float | None = None,
    tolerance: float = 0.1,
) -> WorstCase:
    """Compute the distribution that a tester accepts and on which a learner does worst.

    The tester is taken in the limit of many rows, where the moments that it checks hold exactly.
    The result covers any dimension in which all of those moments are checked. It holds a
    distribution in the plane, and a proof that no other is much worse. The method is ours.

    A halfspace learner stands for any normal w at which its gradient is zero, and its error is the
    lesser of w's and the reverse prediction's, against halfspaces through the origin. (One with
    w's own boundary must break ties as they do.) Strips are cut along w. The low-degree learner
    stands for any L1 fit, against all halfspaces. The library's learners may do better than that on
    the distribution; :func:`find_counterexample` tries them as they are.

    Args:
        learner (AveragingClassifier, SigmoidClassifier or LowDegreeClassifier): It need not be
            fitted.
        tester (MomentTester, StripTester, SpectralTester or Gaussian): ``Gaussian()`` means that
            the assumption simply holds. Strips suit the halfspace learners, up to degree 12, and
            the spectral test suits the low-degree learner, up to degree 24.
        opt: The least error of a halfspace, from 0.0001 to 0.25, and 0.005 by default. For the
            low-degree learner leave it out: the program chooses it, to make the excess largest.
        loss ({"sigmoid", "ramp"}): The loss of :class:`SigmoidClassifier`. The ramp's slope is
            constant up to a sixth of its width, and falls evenly to 0 at half of it.
        width: The width of that loss. By default we search for the one with the best guarantee.
        tolerance: The gap between ``proved`` and ``attained`` to aim for, as a share of the latter.
            Halving it takes about three times as long. For a halfspace learner behind global
            moments, ``proved`` is only the trivial one half, and the gap can be wide at a high
            degree.

    >>> import tlcore as tl
    >>> case = tl.worst_case(tl.LowDegreeClassifier(degree=4), tl.MomentTester(degree=4))
    >>> round(case.attained - case.opt, 2), case.verify()
    (0.33, True)
    >>> case = tl.worst_case(tl.AveragingClassifier(), tl.Gaussian(), opt=0.01)
    >>> round(case.attained / case.opt)
    3
    """
    tolerance = check_number("tolerance", tolerance, 0.02, 1)
    check_choice("loss", loss, WIDEST)
    kind, test = type(learner), type(tester)
    if test not in TESTERS.get(kind, []):
        known = (f"{k.__name__} with {', '.join(t.__name__ for t in TESTERS[k])}" for k in TESTERS)
        asked = f"{kind.__name__} with {test.__name__}"
        raise ValueError(f"There is no program for {asked}. The pairs are {'; '.join(known)}.")
    reference = tester if test is Gaussian else getattr(tester, "reference", None)
    if reference is not None and repr(reference) != "Gaussian()":
        raise ValueError(f"The reference must be the standard Gaussian, not {reference!r}.")
    if kind is not SigmoidClassifier and (loss != "sigmoid" or width is not None):
        raise ValueError("loss and width are for SigmoidClassifier only.")
    if kind is LowDegreeClassifier:
        if opt is not None or learner.rounding != "threshold":
            raise ValueError('The low-degree program chooses opt, and needs rounding="threshold".')
        return _low_degree(learner, tester, tolerance)
    opt = check_number("opt", 0.005 if opt is None else opt, 1e-4, 0.25)
    pair = _pair("mean" if kind is AveragingClassifier else loss, tester)
    if width is not None:
        pair = replace(pair, width=check_number("width", width, 1e-5, 100))
    solve = _at_best_width if kind is SigmoidClassifier and width is None else _halfspace
    case = solve(pair, opt, tolerance)
    if _is_loose(case, tolerance):  # as when the strips are far wider than opt
        return _halfspace(case.proof.pair, opt, tolerance / 2.5)
    return case


def _is_loose(case: WorstCase, tolerance: float) -> bool:
    return not case.proof.pair.whole_plane and case.proved > (1 + 2 * tolerance) * case.attained


def _pair(loss: str, tester: Any) -> Pair:
    if isinstance(tester, Gaussian):
        return Pair(loss, np.inf, None, None)
    degree = check_integer("The tester's degree", tester.degree, 2, MAX_PLANE_DEGREE)
    if isinstance(tester, MomentTester):
        return Pair(loss, np.inf, degree, None)
    require(tester.tails, "The program needs tails=True: unchecked tails allow any average.")
    edges = tester.edges(np.inf, 2)
    return Pair(loss, np.inf, degree, np.append(edges[edges >= 0], np.inf))


def _at_best_width(pair: Pair, opt: float, tolerance: float) -> WorstCase:
    """Narrow the loss until the guarantee worsens, judged on a coarse grid."""
    strip = 0 if pair.strips is None else np.diff(pair.strips[:-1]).max()
    start = 1 if pair.whole_plane else opt * (45 if pair.degree else 16) + 10 * strip
    width = WIDEST[pair.loss] * min(start, 1)
    best, least = width, np.inf
    for _ in range(MOST_WIDTHS):
        # Just below the best width the guarantee collapses. Extra noise keeps us clear of that.
        error = HalfspaceProgram(replace(pair, width=width), 1.15 * opt, 0.08).climb().error
        if not 0 < error < min(1.03 * least, 0.499):
            break
        if error < least:
            best, least = width, error
        width /= 1.4
    case = _halfspace(replace(pair, width=best), opt, tolerance)
    if _is_loose(case, tolerance):  # perhaps still too near the collapse
        wider = _halfspace(replace(pair, width=1.4 * best), opt, tolerance)
        return min(case, wider, key=lambda found: found.proved)
    return case


def _halfspace(pair: Pair, opt: float, tolerance: float) -> WorstCase:
    program = HalfspaceProgram(pair, opt, tolerance / 5)
    proof, worst = program.proof, program.climb()
    if not pair.whole_plane:
        worst, cuts, duals = refine(worst, program.attain, program.prove, tolerance)
        proof = replace(proof, cotangents=cuts, duals=duals)
    require(worst.evidence, f"No distribution was found for opt={opt} at width {pair.width}.")
    width = None if pair.loss == "mean" else float(pair.width)
    return WorstCase(opt, float(worst.error), proof.bound(opt), width, worst.evidence, proof)


def _low_degree(learner: LowDegreeClassifier, tester: Any, tolerance: float) -> WorstCase:
    degree = check_integer("degree", learner.degree, 1, MAX_LINE_DEGREE)
    moments = inflation = None
    if isinstance(tester, MomentTester):
        moments = check_integer("The tester's degree", tester.degree, 2, MAX_LINE_DEGREE)
    elif isinstance(tester, SpectralTester):
        moments = 2 * check_integer("The tester's degree", tester.degree, 1, MAX_LINE_DEGREE // 2)
        inflation = check_number("bound", tester.bound, 1, 1e6, strict=True)
    proof = LowDegreeProof(degree, moments, inflation, np.array([0, np.inf]), [])
    program = LowDegreeProgram(proof)
    worst = program.attain(0)
    worst, cuts, sandwiches = refine(worst, program.attain, program.prove, tolerance / 2.5)
    proof, opt = replace(proof, thresholds=cuts, sandwiches=sandwiches), float(0.5 - worst.error)
    return WorstCase(opt, 0.5, proof.bound(opt), None, worst.evidence, proof)
