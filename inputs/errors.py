"""The error for anything a user can put right by changing what they passed."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause; the command line exits with status 2."""
