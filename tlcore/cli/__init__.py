"""The ``tlcore`` command, its tables and its answer."""
