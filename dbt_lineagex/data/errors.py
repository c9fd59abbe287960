"""The one exception that users see. A problem in their SQL is a diagnostic instead."""


class InputError(Exception):
    """The input is unusable. The message names the cause and the remedy."""
