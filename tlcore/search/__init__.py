"""Exact and local search for a halfspace. Each module proves its own step."""
