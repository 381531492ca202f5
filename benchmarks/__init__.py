"""The harnesses behind the figures in the docs."""
