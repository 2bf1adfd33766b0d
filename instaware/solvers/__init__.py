"""Search engines behind one interface. They know nothing of models."""
