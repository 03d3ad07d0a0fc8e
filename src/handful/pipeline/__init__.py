"""From rows to features and answers: what each row is shown, and what is asked of the model.

A paper's method is one file in `selection/`, `scoring/` or `calibration/`, and one line in
`registry.py`.
"""
