"""The root of every failure that a user can mend."""


class SynthgenError(Exception):
    """Its message names the cause and the remedy, and is all that the command line prints."""
