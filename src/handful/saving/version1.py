"""Values that format 1 did not store. They are those of release 0.1.0, and must never change."""

from typing import Any

OPTIONS = {
    "random": ["proportions"],
    "topk": ["encoder"],
    "farthest": ["encoder"],
    "epr": ["batch_size", "candidates", "encoder", "epochs", "kept", "learning_rate", "sample"],
    "iccd": ["alpha", "negatives"],
    "idaicl": ["lam", "over", "sample", "tau"],
    "idaicl-centered": ["lam", "over", "sample", "tau"],
    "domain": ["texts"],
    "batch": ["sample"],
    "prototypical": ["restarts", "sample"],
    "hidden": ["sample"],
    "knn": ["k", "sample"],
    "probe": ["C", "sample"],
    "blend": ["encoder", "sample"],
}
CONSTANTS: dict[str, dict[str, Any]] = {
    "knn": {"tie_break": 1e-3},
    "blend": {
        "answer_depths": [5 / 8, 3 / 4, 7 / 8],
        "pooled_depths": [1 / 2, 5 / 8, 3 / 4],
        "block_weights": {"states": [1.0] * 4 + [0.4] * 3, "embeddings": [1.0]},
        "sharpness_slope": 1 / 3,
        "max_sharpness": 1.5,
    },
}


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest of format 1 as one of format 2. Its prompt is drawn again from its seed."""
    body, model = manifest["classifier"], manifest["model"]
    methods = {
        axis: saved | {"version": 1, "constants": CONSTANTS.get(saved["name"], {})}
        for axis, saved in body["methods"].items()
    }
    return manifest | {
        "classifier": body | {"methods": methods, "demonstrations": None},
        "model": model | {"backend": "local", "identity": {}},
        "encoders": {},
    }
