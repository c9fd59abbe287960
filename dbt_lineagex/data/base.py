"""The base of all stored data."""

import msgspec

DAMAGED = (OSError, ValueError, RecursionError, msgspec.DecodeError)
"""All that reading and decoding a stored file can raise."""


class Data(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Immutable, stored without its default values, and never part of a reference cycle."""


class Whole(Data, frozen=True, omit_defaults=False):
    """Stored with every key, so that a script which reads the JSON needs no defaults."""
