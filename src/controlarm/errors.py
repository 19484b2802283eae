"""The error that users see as one line, without a traceback."""


class UserError(ValueError):
    """A fault that the user can mend. The message names the cause and the remedy."""
