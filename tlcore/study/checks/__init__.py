"""Independent computations that only the chapters use."""
