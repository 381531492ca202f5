"""A model as an ONNX graph, and the means to run it."""
