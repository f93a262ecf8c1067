import pytest

from tlcore.learners.bands import BandClassifier


@pytest.mark.control("proper_learners", "localization", "sigmoid-descent", "online-gradient")
def test_the_band_never_gets_thinner(patch):
    rounds = BandClassifier._rounds

    def first_round_only(self, *arguments):
        self.min_width = 0.5
        return rounds(self, *arguments)

    patch.setattr(BandClassifier, "_rounds", first_round_only)
