"""Local search: SAPS and probSAT."""
