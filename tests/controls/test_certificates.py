import numpy as np
import pytest

from tlcore.certificates.certify import PROVERS
from tlcore.certificates.checkers import strip_witness
from tlcore.certificates.checkers.cone_tree import ConeWitness


@pytest.mark.control("certificates", "certificate-sound")
def test_a_row_may_count_twice_in_a_cone(patch):
    check = ConeWitness.check

    def one_at_a_time(self, Z):
        for column in np.split(self.conflicts, self.conflicts.shape[1], axis=1):
            check(ConeWitness(self.splits, column, self.shared, self.transform), Z)
        return len(self.shared) + self.conflicts.shape[1]

    patch.setattr(ConeWitness, "check", one_at_a_time)


@pytest.mark.control("certificates", "certificate-sound")
def test_polynomials_are_taken_to_lie_below_their_steps(patch):
    patch.setattr(strip_witness, "overshoot", lambda polynomials, steps, radius: 0.0 * (steps > 0))


@pytest.mark.control("certificates", "certificate-tight", "certificate-scales")
def test_only_the_first_rows_are_packed(patch):
    pack = PROVERS["packing"]
    for method in list(PROVERS):
        patch.setitem(PROVERS, method, lambda *args, **options: iter([]))
    for method in ("packing", "cones"):
        patch.setitem(PROVERS, method, lambda Z, *args, **options: pack(Z[:500], *args, **options))
