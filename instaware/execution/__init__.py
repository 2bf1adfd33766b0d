"""Where work runs: in supervised child processes, or on a Dask cluster. It knows nothing of SAT."""
