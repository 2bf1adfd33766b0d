"""Formulas as flat arrays: reading, propagation and the answer check."""
