"""Whether the model can be trusted: predictions set against runs, as figures and as a page."""
