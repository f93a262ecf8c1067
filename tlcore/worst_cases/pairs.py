"""Which learner and tester give which program."""

from dataclasses import replace
from typing import Any

import numpy as np

from tlcore.learners.averaging import AveragingClassifier
from tlcore.learners.low_degree import LowDegreeClassifier
from tlcore.learners.sigmoid import SigmoidClassifier
from tlcore.numerics.validation import check_choice, check_integer, check_number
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

SUPPORTED = (
    "AveragingClassifier or SigmoidClassifier with MomentTester, StripTester or Gaussian(); and "
    "LowDegreeClassifier with MomentTester, SpectralTester or Gaussian()"
)
WIDEST = {"sigmoid": 0.5, "ramp": 3.0}  # the ramp weighs a band six times thinner than its width
MAX_PLANE_DEGREE, MAX_LINE_DEGREE = 12, 24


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
    lesser of w's and the reverse prediction's, against halfspaces through the origin. The
    low-degree learner stands for any L1 fit, against all halfspaces. The library's learners may do
    better than that on the distribution; :func:`find_counterexample` tries them as they are.

    Parameters
    ----------
    learner : AveragingClassifier, SigmoidClassifier or LowDegreeClassifier
        It need not be fitted.
    tester : MomentTester, StripTester, SpectralTester or Gaussian
        ``Gaussian()`` means that the assumption simply holds. Strips suit the halfspace learners,
        up to degree 12, and the spectral test suits the low-degree learner, up to degree 24.
    opt : float, optional
        The least error of a halfspace, from 0.0001 to 0.25, and 0.005 by default. For the
        low-degree learner leave it out: the program chooses it, to make the excess largest.
    loss : {"sigmoid", "ramp"}
        The loss of :class:`SigmoidClassifier`. The ramp's slope is constant up to a sixth of its
        width, and falls evenly to 0 at half of it.
    width : float, optional
        The width of that loss. By default we search for the one with the best guarantee.
    tolerance : float
        The gap between ``proved`` and ``attained`` to aim for, as a share of the latter. Halving
        it takes about three times as long. Behind global moments a halfspace learner can err on
        nearly half of the rows, and ``proved`` is one half.

    Examples
    --------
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
    # A subclass may do anything, so only these very classes are known.
    kind, test = type(learner), type(tester)
    reference = tester if test is Gaussian else getattr(tester, "reference", None)
    if reference is not None and repr(reference) != "Gaussian()":
        raise ValueError(f"The reference must be the standard Gaussian, not {reference!r}.")
    if kind is not SigmoidClassifier and (loss != "sigmoid" or width is not None):
        raise ValueError("loss and width are for SigmoidClassifier only.")
    if kind is LowDegreeClassifier and test in (MomentTester, SpectralTester, Gaussian):
        if opt is not None or learner.rounding != "threshold":
            raise ValueError('The low-degree program chooses opt, and needs rounding="threshold".')
        return _low_degree(learner, tester, tolerance)
    if kind in (AveragingClassifier, SigmoidClassifier) and test in (
        MomentTester,
        StripTester,
        Gaussian,
    ):
        opt = check_number("opt", 0.005 if opt is None else opt, 1e-4, 0.25)
        pair = _pair("mean" if kind is AveragingClassifier else loss, tester)
        if width is not None:
            pair = replace(pair, width=check_number("width", width, 1e-5, 100))
        elif kind is SigmoidClassifier:
            return _at_best_width(pair, opt, tolerance)
        return _halfspace(pair, opt, tolerance)
    raise ValueError(
        f"There is no program for {kind.__name__} with {test.__name__}. The pairs are {SUPPORTED}."
    )


def _pair(loss: str, tester: Any) -> Pair:
    if isinstance(tester, Gaussian):
        return Pair(loss, np.inf, None, None)
    degree = check_integer("The tester's degree", tester.degree, 2, MAX_PLANE_DEGREE)
    if isinstance(tester, MomentTester):
        return Pair(loss, np.inf, degree, None)
    if not tester.tails:
        raise ValueError("The program needs tails=True: unchecked tails allow any average.")
    edges = tester.edges(np.inf, 2)
    return Pair(loss, np.inf, degree, np.append(edges[edges >= 0], np.inf))


def _at_best_width(pair: Pair, opt: float, tolerance: float) -> WorstCase:
    """Narrow the loss until the guarantee worsens, judged on a coarse grid."""
    strip = 0 if pair.strips is None else np.diff(pair.strips[:-1]).max()
    tested_locally = pair.degree is None or pair.strips is not None
    start = opt * (16 if pair.degree is None else 45) + 10 * strip if tested_locally else 1
    width = WIDEST[pair.loss] * min(start, 1)
    best, least = width, np.inf
    while True:
        # Just below the best width the guarantee collapses. Extra noise keeps us clear of that.
        error = HalfspaceProgram(replace(pair, width=width), 1.15 * opt, 0.08).climb().error
        if not 0 < error < min(1.03 * least, 0.499):
            break
        if error < least:
            best, least = width, error
        width /= 1.4
    case = _halfspace(replace(pair, width=best), opt, tolerance)
    if tested_locally and case.proved > (1 + 2 * tolerance) * case.attained:  # still too near
        wider = _halfspace(replace(pair, width=1.4 * best), opt, tolerance)
        return min(case, wider, key=lambda found: found.proved)
    return case


def _halfspace(pair: Pair, opt: float, tolerance: float) -> WorstCase:
    program = HalfspaceProgram(pair, opt, tolerance / 5)
    proof, worst = program.proof, program.climb()
    if not program.whole_plane:
        worst, cuts, duals = refine(worst, program.attain, program.prove, tolerance)
        proof = replace(proof, cotangents=cuts, duals=duals)
    if worst.evidence is None:
        raise ValueError(f"No distribution was found for opt={opt} at width {pair.width}.")
    width = None if pair.loss == "mean" else pair.width
    return WorstCase(opt, float(worst.error), proof.bound(opt), width, worst.evidence, proof)


def _low_degree(learner: LowDegreeClassifier, tester: Any, tolerance: float) -> WorstCase:
    degree, moments, inflation = (
        check_integer("degree", learner.degree, 1, MAX_LINE_DEGREE),
        None,
        None,
    )
    if isinstance(tester, MomentTester):
        moments = check_integer("The tester's degree", tester.degree, 2, MAX_LINE_DEGREE)
    elif isinstance(tester, SpectralTester):
        moments = 2 * check_integer("The tester's degree", tester.degree, 1, MAX_LINE_DEGREE // 2)
        inflation = check_number("bound", tester.bound, 1, 1e6, strict=True)
    proof = LowDegreeProof(degree, moments, inflation, np.array([0, np.inf]), [])
    program = LowDegreeProgram(proof)
    worst, cuts, sandwiches = refine(
        program.attain(0), program.attain, program.prove, tolerance / 2.5
    )
    proof, opt = replace(proof, thresholds=cuts, sandwiches=sandwiches), float(0.5 - worst.error)
    return WorstCase(opt, 0.5, proof.bound(opt), None, worst.evidence, proof)
