import pytest

import tlcore as tl
from tlcore.cli import held_out


@pytest.mark.control("real_tables", "real-assumptions")
def test_the_moment_threshold_is_far_too_large(patch):
    test = tl.MomentTester.test

    def lenient(self, *sample):
        outcome = test(self, *sample)
        return tl.Outcome.compare("the moment error", outcome.statistic, 100 * outcome.threshold)

    patch.setattr(tl.MomentTester, "test", lenient)


@pytest.mark.control("real_tables", "real-certificates")
def test_the_search_sees_the_held_out_rows(patch):
    sign_rows, search, whole = held_out.signed_rows, held_out.search_halfspace, {}

    def remember(*table):
        whole["rows"] = sign_rows(*table)
        return whole["rows"]

    patch.setattr(held_out, "signed_rows", remember)
    patch.setattr(held_out, "search_halfspace", lambda _, *rest: search(whole["rows"], *rest))
