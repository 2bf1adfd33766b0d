"""The best single setting for a set of instances: proposers over one racing core."""
