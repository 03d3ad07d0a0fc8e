"""Readers turn rows into named arrays. They are slow, and know nothing of the heads.

The language model's reader is in `language_model.py`. It rests on `planner.py`, which decides what
each row is shown, and on `scorer.py`, the one path to a back end. The papers' methods use those two
directly. A reader of the text alone is one subclass of `base.TextReader`, and one line here.
"""

from handful.core.entry import Entry

READERS = {
    "encoder": Entry("readers.encoder", "SentenceEncoder"),
    "entailment": Entry("readers.entailment", "Entailment"),
}
