"""`handful export`: a saved student as ONNX, for a program that has no torch.

`folder.py` writes the folder, `graph.py` makes its model, and `predict.py` is copied into it.
"""
