"""From features to a decision. Everything here is arithmetic on arrays.

A new head is one subclass of `base.Head` and one line in `papers/registry.py`.
"""

# A student's defaults: the most rows that it learns from, and the agreement that it promises.
SAMPLE, AGREEMENT = 2000, 0.95
