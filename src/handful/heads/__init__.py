"""From features to a decision. Everything here is arithmetic on arrays, and nothing imports torch.

A new head is one subclass of `base.Head` and one line in `pipeline/registry.py`.
"""
