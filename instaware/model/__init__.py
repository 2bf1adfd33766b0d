"""The runtime model. Arrays in, arrays out; it knows nothing of SAT.

An instance's *response* is a vector: its product with a setting's terms is log10 of a run's cost.
"""
