"""All that ships inside a checkpoint. Files here import only their siblings, as `from .name import ...`."""
