"""Reference distributions, and the filter against them."""
