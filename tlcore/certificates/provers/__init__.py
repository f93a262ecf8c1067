"""Searches for proofs. They only propose; the checkers decide."""
