"""Getting a model onto this machine. `install.py` is one install from top to bottom.

Each part imports only those listed before it:

- `onnx/` reads and writes graphs, and rounds them to 8 bits.
- `sources/` is where files come from, and what their hashes should be.
- `export/` turns a checkpoint into a graph.
- `tuning/` speeds a published graph up for this CPU.
- `store/` is where models are kept.
- `steps/` are the steps of an install.
"""
