"""Refusing a model whose weights did not all load. transformers makes up the rest at random."""

import re
from collections.abc import Mapping
from typing import Any

from torch.nn import Module
from transformers import PreTrainedModel

from handful.core.errors import HandfulError, listing

# Arguments of every `from_pretrained` that loads weights.
LOAD_OPTIONS = {
    "use_kernels": False,  # or transformers downloads code for some layers, and runs it
    "ignore_mismatched_sizes": True,  # the checks below refuse these, and name them
}

_ADVICE = "Download it again, or save it with save_pretrained so that it matches its config.json."


def require_loaded(name: str, report: Mapping[str, Any]) -> None:
    """`report` is what `from_pretrained` returns for `output_loading_info=True`."""
    problems = []
    if missing := sorted(report["missing_keys"]):
        problems.append(f"Missing: {listing(missing, 3)}.")
        if unused := sorted(report["unexpected_keys"]):
            problems.append(f"In its files but not used: {listing(unused, 3)}.")
    if mismatched := sorted(report["mismatched_keys"]):
        shapes = [f"{key} is {list(found)}, not {list(need)}" for key, found, need in mismatched]
        problems.append(f"Of the wrong shape: {listing(shapes, 3)}.")
    if problems:
        raise _not_loaded(name, " ".join(problems))


def require_encoder_loaded(name: str, encoder: Module) -> None:
    """sentence-transformers gives no report, so this reads the mark on each weight that loaded."""
    mark = "_is_hf_initialized"  # private: if the model itself lacks it, nothing can be told
    model = next((part for part in encoder.modules() if isinstance(part, PreTrainedModel)), None)
    if model is None or not hasattr(model, mark):
        return
    # Sentence embeddings do not use BERT's pooler, and many checkpoints leave it out.
    optional = [r"^pooler\.", *(getattr(model, "_keys_to_ignore_on_load_missing", None) or ())]
    unloaded = [
        key
        for key, weight in model.named_parameters()
        if not hasattr(weight, mark) and not any(re.search(pattern, key) for pattern in optional)
    ]
    if unloaded:
        raise _not_loaded(name, f"Missing or of the wrong shape: {listing(unloaded, 3)}.")


def _not_loaded(name: str, problems: str) -> HandfulError:
    return HandfulError(
        f"Some weights of the model {name!r} did not load, so its answers would be random. "
        f"{problems} {_ADVICE}"
    )
