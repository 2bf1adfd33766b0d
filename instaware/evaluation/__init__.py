"""Fair measurement: splits that keep instances unseen, and the one paired comparison."""
