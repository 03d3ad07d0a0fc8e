"""Llama and BERT layers for the CPU: matrix products, with fused kernels between them.

A token's arithmetic here never depends on the other tokens in a call, nor on the number of threads.
int8 needs that to the last bit, because rounding turns the smallest difference into a large one.

Importing this package is cheap. Its modules import Numba, which compiles each kernel on first use
and keeps the result on disk. It notices a change only in the kernel's own file, so delete
`__pycache__` here after editing a file that it calls into.
"""
