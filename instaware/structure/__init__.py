"""Finding gates, parity constraints, counting arguments and symmetries. `confirm` checks each."""
