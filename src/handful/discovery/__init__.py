"""Finding the classes of a sheet, and the topics that a later sheet has gained.

`codebook.py` is `discover`. It samples the rows (`sample.py`), groups their sentence vectors
(`grouping.py`), and names each group from its own phrases (`phrases.py`, `naming.py`) or with a
server's model (`server_names.py`). `new_topics.py` holds such groups against a fitted classifier.
"""
