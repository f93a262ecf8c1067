"""Validation, random streams, budgets, confidence bounds, geometry and exact arithmetic."""
