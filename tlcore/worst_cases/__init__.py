"""The worst distribution that a tester accepts, as a convex program."""
