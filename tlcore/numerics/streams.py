"""Random streams that no user can reproduce by accident."""

from hashlib import sha256

import numpy as np

from tlcore.numerics.validation import Seed


def own_stream(random_state: Seed, purpose: str) -> np.random.Generator:
    """The generator for one seed and one purpose.

    Users shuffle and draw their rows with ``default_rng(0)`` too. A holdout cut by that same stream
    would depend on the labels, and the bounds that rest on it would be false.
    """
    entropy = int(np.random.default_rng(random_state).integers(2**63))
    return np.random.default_rng([entropy, *sha256(purpose.encode()).digest()[:16]])
