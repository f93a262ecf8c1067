"""How much larger a polynomial can be on a sample than under a reference."""

from scipy.linalg import eigh

from tlcore.numerics.validation import Array
from tlcore.polynomials.basis import Basis
from tlcore.references.distributions import Reference

DEFAULT_BOUND = 2.0


def worst_polynomial(gram: Array, basis: Basis, reference: Reference) -> tuple[float, Array]:
    """The largest ratio of sample to reference mean square, and coefficients that attain it."""
    orthonormaliser = reference.orthonormaliser(basis)
    top = [basis.size - 1] * 2
    values, vectors = eigh(orthonormaliser @ gram @ orthonormaliser.T, subset_by_index=top)
    return float(values[0]), orthonormaliser.T @ vectors[:, 0]
