from dataclasses import replace

import pytest

from tlcore.testers.wedges import Wedges


def halve(patch, field):
    measure = Wedges.measure

    def halved(*arguments):
        wedges = measure(*arguments)
        return replace(wedges, **{field: getattr(wedges, field) / 2})

    patch.setattr(Wedges, "measure", halved)


@pytest.mark.control("noise_assumptions", "random-noise")
def test_the_disagreement_tester_halves_what_a_rival_saves(patch):
    halve(patch, "saving_by_moments")


@pytest.mark.control("noise_assumptions", "massart-noise")
def test_the_spectral_tester_halves_the_mistakes(patch):
    halve(patch, "most_mistakes")
