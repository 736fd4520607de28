"""Preparing data for training.

`recipe` declares each option once, and `pipeline` runs the steps in their one order. The other modules
are the steps. `recipe` and `values` do not import NumPy, so `--help` can be built from them.
"""
