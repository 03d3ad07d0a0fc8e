"""Starting or joining Ray, and leaving this process as it was found."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from types import ModuleType
from unittest import mock

from handful.core.errors import HandfulError, require

LOCAL = "local"

_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this switch works on Linux too. Ray then takes the loopback address as the
    # node's own and listens only there, and does not ask the network which address it has.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_OWN_RAY = "Start Ray yourself, and give its address."


def import_ray(address: str) -> ModuleType:
    with _environment(_PRIVATE if address == LOCAL else {}):  # Ray reads these on import
        return require("ray", "ray")


@contextmanager
def private_ray() -> Iterator[ModuleType]:
    """Import Ray such that nodes started within the block talk to nothing but this machine."""
    ray = import_ray(LOCAL)
    try:  # any release of Ray may rename these
        uses_network = attrgetter("_private.ray_constants.ENABLE_RAY_CLUSTER")(ray)
        attrgetter("_private.node.Node.start_api_server")(ray)
    except AttributeError as error:
        raise HandfulError(
            f"handful cannot keep Ray {ray.__version__} to this machine. {_OWN_RAY}"
        ) from error
    if uses_network:
        raise HandfulError(
            f"Ray was imported before handful could keep it to this machine. {_OWN_RAY}"
        )
    # With the dashboard and the statistics both off, Ray 2.61 still starts the dashboard's
    # process, whose one remaining module asks three cloud metadata addresses where it runs.
    # Ray Data does not need that process, and Ray has no switch for it.
    with _environment(_PRIVATE), mock.patch.object(ray._private.node.Node, "start_api_server"):
        yield ray


@contextmanager
def connected(address: str) -> Iterator[ModuleType]:
    """Ray, connected to the cluster at this address, or to a new one on this machine."""
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    with ExitStack() as stack:
        if address == LOCAL:
            ray = stack.enter_context(private_ray())
            ray.init(LOCAL, include_dashboard=False, **quiet)
        else:
            ray = import_ray(address)
            try:
                ray.init(address, **quiet)
            except (ConnectionError, ValueError) as error:
                raise HandfulError(
                    f"Cannot reach a Ray cluster at {address} ({error}). Run this on one of "
                    "its nodes, or pass --ray alone to start one here."
                ) from error
        stack.callback(ray.shutdown)
        _silence_ray_data(stack)
        yield ray


def _silence_ray_data(stack: ExitStack) -> None:
    """The job shows its own progress. Ray's settings come back when the stack closes."""
    context = require("ray.data", "ray").DataContext.get_current()
    for setting in ("enable_progress_bars", "print_on_execution_start"):
        stack.callback(setattr, context, setting, getattr(context, setting))
        setattr(context, setting, False)
    logger = logging.getLogger("ray.data")
    stack.callback(logger.setLevel, logger.level)
    logger.setLevel(logging.ERROR)


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
