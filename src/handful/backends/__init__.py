"""What reads text: language models behind one interface, and the sentence encoder.

A new back end is one subclass of `base.Backend` and one line here. `handful` then exports it, and
any classifier takes an instance as its `model`.
"""

from handful.core.entry import Entry

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M"
QUICKEST = "quickest"  # as a dtype: int8 for each model that it suits, and else float32, in silence

BACKENDS = {
    "local": Entry("backends.local.engine", "Engine"),
    "remote": Entry("backends.remote.model", "RemoteModel"),
}
