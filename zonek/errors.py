class InputError(ValueError):
    """Something that the user can mend. The message says where, what was found and what to do."""
