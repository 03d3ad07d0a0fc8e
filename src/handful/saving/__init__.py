"""Saved classifiers, and the fingerprints that tell one classifier from another.

`folder.py` reads and writes the files, `recipe.py` says what is in them, `provenance.py` records
the models, and `version1.py` knows the first format.
"""
