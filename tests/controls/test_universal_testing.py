import numpy as np
import pytest

from tlcore.testers import hypercontractivity
from tlcore.testers.universal import LIMITS


@pytest.mark.control("universal_testing", "hypercontractivity")
def test_the_solver_is_trusted(patch):
    def unchecked(form, proposal, d):
        return 0.9 * np.linalg.eigvalsh(proposal)[-1]

    patch.setattr(hypercontractivity, "checked_bound", unchecked)


@pytest.mark.control("universal_testing", "universal")
@pytest.mark.parametrize("check", ["fourth moment", "wedge"])
def test_a_check_is_off(patch, check):
    for name in LIMITS:
        if check in name:
            patch.setitem(LIMITS, name, 1e300)
    patch.chapter["trials"] = 10  # still enough to support the claim
