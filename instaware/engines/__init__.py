"""Solvers behind one interface. They know nothing of the model."""
