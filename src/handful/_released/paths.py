"""Where each module and name of release 0.1.0 went. All paths are under `handful.`."""


def _each(old: str, new: str, modules: str) -> dict[str, list[str]]:
    return {f"{old}{name}": [f"{new}{name}"] for name in modules.split()}


MOVED = {
    **_each("", "core.", "errors"),
    **_each("", "pipeline.", "axes calibration estimator explanation scoring selection"),
    **_each("calibration.", "heads.", "hidden probe ridge stacking"),
    **_each("calibration.", "pipeline.calibration.", "batch blend content_free knn prototypical"),
    **_each("calibration.", "pipeline.calibration.", "ida_softmax idaicl idaicl_centered"),
    **_each("scoring.", "pipeline.scoring.", "base channel direct iccd"),
    **_each("selection.", "pipeline.selection.", "base bm25 dense epr fixed uniform"),
    **_each("engine.", "backends.local.", "allocator attention check contexts disk engine"),
    **_each("engine.", "backends.local.", "forward fusion onednn runners states tree"),
    "calibration.base": [
        "core.calibration",
        "pipeline.calibration.none",
        "pipeline.calibration.skew",
        "_released.functions",
    ],
    "cli.inputs": ["cli.table_options", "jobs.sources", "jobs.paths"],
    "cli.report": ["jobs.messages"],
    "distillation": ["heads.linear_student"],
    "engine": ["backends.local", "core.tokens"],
    "engine.embedding": ["backends.encoder"],
    "engine.head": ["backends.local.output_layer"],
    "engine.loading": [
        "backends.local.loading",
        "backends.local.devices",
        "backends.local.load_errors",
        "backends.identity",
    ],
    "examples": ["core.examples", "core.hashing", "core.rows"],
    "inputs": ["core.inputs", "core.targets", "core.classes"],
    "method": ["core.method", "pipeline.task"],
    "planner": ["pipeline.planner"],
    "registry": ["pipeline.registry", "backends"],
    "scorer": ["pipeline.scorer"],
    "storage": ["saving.folder", "pipeline.fitted"],
    "training.retriever": ["pipeline.selection.epr_training"],
}

RENAMED = {
    "axes.spell": "as_flag",
    "engine.head.Head": "OutputLayer",
    "engine.onednn.adopt": "replace_linear_layers",
    "engine.onednn.pays": "is_faster_here",
    "planner.Plan": "Prompt",
}
