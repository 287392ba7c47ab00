"""Reading and writing ONNX graphs. Nothing here knows about a particular model."""
