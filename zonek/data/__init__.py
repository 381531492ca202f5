"""Files in, examples out. Nothing here imports torch, and `datasets` and pyarrow load only when needed."""

from zonek.data.example import Entity, Example, count_nested, example_features
from zonek.data.options import ReadOptions
from zonek.data.reading import read_examples
from zonek.data.splits import hold_out, read_splits
from zonek.data.text import read_text
from zonek.data.unlabelled import read_records

__all__ = [
    "Entity",
    "Example",
    "ReadOptions",
    "count_nested",
    "example_features",
    "hold_out",
    "read_examples",
    "read_records",
    "read_splits",
    "read_text",
]
