"""The errors that reach users as one line, with no traceback."""


class FishladderError(Exception):
    """The work failed (exit status 1). The message names the cause."""


class InputError(FishladderError):
    """The user's input is wrong (exit status 2). Nothing was changed."""
