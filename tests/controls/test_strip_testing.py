from dataclasses import replace

import numpy as np
import pytest

import tlcore as tl
from tlcore.testers import strip
from tlcore.testers.partition import Strips
from tlcore.testers.stationarity import Evidence
from tlcore.testers.windows import WindowTester

ACCEPT = tl.Outcome("accept", "", 0, 1)


def control(*claims):
    return pytest.mark.control("strip_testing", *claims)


@control("moments-miss-averaging")
def test_the_moment_tester_also_looks_at_strips(patch):
    def test(self, X):
        return tl.StripTester(np.eye(X.shape[1])[0]).test(X)

    patch.setattr(tl.MomentTester, "test", test)


@control("strips-see-more")
def test_counts_are_not_checked(patch):
    patch.setattr(strip, "check_counts", lambda *_: ACCEPT)


@control("strip-tails")
def test_the_wedge_bound_is_zero(patch):
    patch.setattr(Strips, "wedge_bound", lambda *_: 0.0)


@control("strip-completeness")
def test_thresholds_are_a_fifth_lower(patch):
    compare = tl.Outcome.compare

    def stricter(name, statistic, threshold, *rest):
        return compare(name, statistic, 0.8 * threshold, *rest)

    patch.setattr(tl.Outcome, "compare", stricter)


@control("strip-soundness")
def test_inner_strips_check_only_their_counts(patch):
    check = strip.check_moments

    def tails_only(strips, tested, *rest):
        return check(strips, slice(None, None, len(strips.edges)), *rest)

    patch.setattr(strip, "check_moments", tails_only)
    patch.setattr(strip, "check_merged", lambda *_: ACCEPT)  # it sees inner strips too
    patch.chapter["NOISES"] = ["far"]  # one large sample is enough here


@control("strip-soundness")
def test_strips_collapse_to_two_half_spaces(patch):
    patch.setattr(strip, "Strips", lambda X, w, _, *rest, **more: Strips(X, w, [0], *rest, **more))
    patch.chapter["NOISES"] = ["far"]


@control("strip-soundness")
def test_the_bound_looks_only_at_the_smallest_angles(patch):
    patch.setattr(Evidence, "prove", lambda self, low, high: 0.9 * self.error)


@control("strip-testable")
def test_the_tester_trusts_its_learner(patch):
    def test(self, X, y, model):
        return replace(ACCEPT, lower_bound=np.mean(model.predict(X) != y))

    patch.setattr(tl.StripTester, "test", test)


@control("strip-poly-time")
def test_the_fourth_moment_bound_grows_with_the_dimension(patch):
    ranges = Evidence.ranges

    def uncentred(self, quartics):
        result = ranges(self, quartics)
        result[4] *= self.gradients.shape[1]
        return result

    patch.setattr(Evidence, "ranges", uncentred)


@control("soft-localization")
def test_the_window_tests_are_deleted(patch):
    patch.setattr(WindowTester, "_window_tests", lambda *_: [])
