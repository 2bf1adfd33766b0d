"""Spending time on an instance: its session, the candidate settings and the scheduler."""
