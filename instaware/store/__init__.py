"""What has been learnt, on disk. Runs are the truth; formulas are never stored."""
