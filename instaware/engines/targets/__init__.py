"""Other people's solvers: describing one, running it under guard, and reading its reply."""
