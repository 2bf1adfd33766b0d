"""From a belief to the next slice of search. It knows nothing of SAT."""
