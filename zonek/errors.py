from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something that the user can mend. The message says where, what was found and what to do."""


@contextmanager
def checking_input(*others: type[Exception]) -> Iterator[None]:
    """For calls into code that cannot import this class, and whose ValueError is about the user's input."""
    faults: tuple[type[Exception], ...] = (ValueError, *others)
    try:
        yield
    except faults as error:
        raise InputError(str(error)) from error
