"""Conflict-driven clause learning: Kissat and CaDiCaL."""
