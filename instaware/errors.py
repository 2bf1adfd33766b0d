"""Errors that are the user's to fix, as opposed to faults of the program."""


class InstawareError(Exception):
    """Its message is one line that names the cause."""


class FormatError(InstawareError, ValueError):
    """Input that is not a formula, or that could be read in more than one way."""


class TargetError(InstawareError):
    """An outside solver is past using, on any instance: the whole command stops."""
