"""Answering chunks on a Ray cluster, with Ray Data."""

import logging
import os
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from unittest import mock

import pyarrow as pa

from handful.core.errors import HandfulError, require
from handful.jobs.labeller import Answers, Chunk, Labeller, answer_here

LOCAL = "local"
CPUS_A_WORKER = 4  # more threads gain little on packs this small; fewer waste memory on copies

_ADVICE = "Every node needs the same handful and access to the model. Finished work is kept."
_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this switch works on Linux too. Ray then takes the loopback address as the
    # node's own and listens only there, and does not ask the network which address it has.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def import_ray(address: str) -> ModuleType:
    if address == LOCAL:
        os.environ.update(_PRIVATE)  # Ray reads these on import, and its processes inherit them
    return require("ray", "ray")


@contextmanager
def private_ray() -> Iterator[ModuleType]:
    """Import Ray such that nodes started within the block talk to nothing but this machine."""
    ray = import_ray(LOCAL)
    if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise HandfulError(
            "Ray was imported before handful could keep it to this machine. "
            "Start Ray yourself, and give its address."
        )
    # With the dashboard and the statistics both off, Ray 2.61 still starts the dashboard's
    # process, whose one remaining module asks three cloud metadata addresses where it runs.
    # Ray Data does not need that process, and Ray has no switch for it.
    with mock.patch.object(ray._private.node.Node, "start_api_server"):
        yield ray


@dataclass(frozen=True)
class Cluster:
    """Where to run. Whatever is None is worked out from what the cluster has."""

    address: str = LOCAL
    workers: int | None = None
    gpus_a_worker: float | None = None

    def answer(self, labeller: Labeller, chunks: Iterable[Chunk]) -> Iterator[Answers]:
        """Yield answers as workers finish them. Ray restarts a lost worker and redoes its chunk."""
        # Ray prints its notices on standard output, which may be where the results go.
        with redirect_stdout(sys.stderr), self._connected() as ray:
            # Blocks in the object store spill to disk, and need no folder that all nodes share.
            blocks = [ray.put(_block(chunk)) for chunk in chunks]
            answered = ray.data.from_arrow_refs(blocks).map_batches(
                _Worker,
                batch_size=None,
                batch_format="pyarrow",
                fn_constructor_args=(pickle.dumps(labeller),),
                **self._pool(ray, len(blocks)),
            )
            for block in answered.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            ):
                yield from map(_checked, _contents(block))

    @contextmanager
    def _connected(self) -> Iterator[ModuleType]:
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        if self.address == LOCAL:
            with private_ray() as ray:
                ray.init(LOCAL, include_dashboard=False, **quiet)
        else:
            ray = import_ray(self.address)
            try:
                ray.init(self.address, **quiet)
            except (ConnectionError, ValueError) as error:
                raise HandfulError(
                    f"Cannot reach a Ray cluster at {self.address} ({error}). Run this on one of "
                    "its nodes, or pass --ray alone to start one here."
                ) from error
        try:
            _quieten(require("ray.data", "ray"))
            yield ray
        except ray.exceptions.RayError as error:
            raise HandfulError(f"Ray stopped the job. {_ADVICE} Ray says: {error}") from error
        finally:
            ray.shutdown()

    def _pool(self, ray: ModuleType, chunks: int) -> dict[str, Any]:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cpus, gpus = worker_size(nodes, self.workers, self.gpus_a_worker)
        most = min(self.workers or room(nodes, cpus, gpus), chunks)
        # With a minimum of one, the job goes on when a whole node is lost.
        pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=most, max_size=most)
        return {"compute": pool, "num_cpus": cpus, "num_gpus": gpus}


def room(nodes: list[dict[str, float]], cpus: int, gpus: float) -> int:
    """How many workers of this size fit. None can span two nodes."""
    needs = {"CPU": cpus, "GPU": gpus}
    return sum(min(int(n.get(k, 0) / need) for k, need in needs.items() if need) for n in nodes)


def worker_size(
    nodes: list[dict[str, float]], workers: int | None, gpus: float | None
) -> tuple[int, float]:
    """CPUs and GPUs for each worker: a GPU if there are any, or else a few CPUs."""
    if gpus is None:
        gpus = 1 if any(node.get("GPU") for node in nodes) else 0
    smallest = min((int(node["CPU"]) for node in nodes if node.get("CPU")), default=1)
    for cpus in range(1 if gpus else min(smallest, CPUS_A_WORKER), 0, -1):
        if room(nodes, cpus, gpus) >= (workers or 1):
            return cpus, gpus
    raise HandfulError(
        f"The Ray cluster has room for {room(nodes, 1, gpus)} workers with a CPU and {gpus:g} GPUs "
        f"each, not {workers or 1}. Add nodes, or lower --ray-workers or --ray-gpus."
    )


class _Worker:
    """Ray makes one for each worker process, so the model is loaded once in each."""

    def __init__(self, labeller: bytes) -> None:
        self._pickled = labeller
        self._labeller: Labeller | None = None

    def __call__(self, block: pa.Table) -> pa.Table:
        # The model loads here, not in the constructor, so that a failure can be sent back as a
        # result. Raised, it would reach the user inside several of Ray's tracebacks.
        try:
            if self._labeller is None:
                self._labeller = pickle.loads(self._pickled)
            return pa.concat_tables(map(_block, answer_here(self._labeller, _contents(block))))
        except HandfulError as error:
            return _block(error)


def _checked(content: Answers | HandfulError) -> Answers:
    if isinstance(content, HandfulError):
        raise HandfulError(f"A Ray worker failed: {content} {_ADVICE}")
    return content


def _block(content: Chunk | Answers | HandfulError) -> pa.Table:
    """One chunk is one row to Ray, so that it is never split and scores as it would here."""
    return pa.table({"content": pa.array([pickle.dumps(content)], pa.large_binary())})


def _contents(block: pa.Table) -> Iterator[Any]:
    return map(pickle.loads, block["content"].to_pylist())


def _quieten(data: ModuleType) -> None:
    context = data.DataContext.get_current()
    context.enable_progress_bars = False  # the job has its own
    context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
