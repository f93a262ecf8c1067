from dataclasses import replace

import numpy as np
import pytest

from tlcore.learners import low_degree
from tlcore.polynomials.basis import Basis, Polynomial
from tlcore.polynomials.moments import Moments
from tlcore.polynomials.regression import PolynomialFit
from tlcore.references import filter as spectral_filter
from tlcore.testers import spectral

CHAPTER = "tolerant_spectral_testing"


@pytest.mark.control(CHAPTER, "spectral-eigenvalue", "spectral-suffices")
def test_only_the_entries_are_checked(patch):
    test = spectral.spectral_test

    def by_entries(X, basis, reference, bound):
        small = np.abs(Moments.of(X, Basis(basis.d, 2 * basis.degree)).gram).max() < 100
        return replace(test(X, basis, reference, bound), verdict="accept" if small else "reject")

    patch.setattr(spectral, "spectral_test", by_entries)


@pytest.mark.control(CHAPTER, "spectral-suffices", "tolerant-learning")
def test_the_learner_returns_the_plain_average(patch):
    def average(X, signs, degree):
        line = Polynomial(Basis(X.shape[1], 1), np.append(0, signs @ X / len(X)))
        return PolynomialFit(line, line(X), np.abs(signs - line(X)).mean(), 0.0, False)

    patch.setattr(low_degree, "nearest_polynomial", average)


@pytest.mark.control(CHAPTER, "tolerant-learning")
def test_the_floor_is_a_constant(patch):
    patch.setattr(spectral, "sandwich_lower_bound", lambda *_: 0.45)


@pytest.mark.control(CHAPTER, "outlier-removal")
def test_each_cut_takes_a_third(patch):
    patch.setattr(spectral_filter, "_level", lambda values, *_: np.quantile(values, 2 / 3))


@pytest.mark.control(CHAPTER, "nasty-filter")
def test_the_filter_keeps_every_row(patch):
    patch.setattr(spectral_filter.SpectralFilter, "keep", lambda self, X: np.ones(len(X), bool))
