"""Run by test_ray.py in a network namespace. Prints what it saw as JSON."""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from jobs import offline
from jobs.hashing import HashLabeller, label

from handful import HandfulError
from handful.jobs.cluster import Cluster


class Mortal(HashLabeller):
    """Notes each load in a folder, and kills its worker once, at the text `fatal`."""

    def __init__(self, folder, fatal):
        super().__init__()
        self.folder, self.fatal = folder, fatal

    def __setstate__(self, state):
        import ray

        self.__dict__ = state
        with (self.folder / "loads").open("a") as log:
            print(os.getpid(), ray.get_runtime_context().get_node_id(), file=log)

    def answer(self, rows):
        if {"text": self.fatal} in rows and not (self.folder / "killed").exists():
            (self.folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.05)  # or the first worker would finish before the second has started
        return super().answer(rows)


class Unloadable(HashLabeller):
    def __setstate__(self, state):
        raise HandfulError("There is no model on this node.")


def on_two_nodes(source, target):
    seen = {}
    with suppress(KeyboardInterrupt):
        label(source, target, HashLabeller(stop_after=40))
    with offline.two_nodes() as nodes:
        runner = Cluster(nodes.address).answer
        try:
            label(source, target, Unloadable(), runner)
        except HandfulError as error:
            seen["error"] = str(error)
        seen["resumed"] = label(source, target, Mortal(target.parent, "text 700"), runner).answered
    return seen


def on_a_local_ray(*arguments):
    from handful.cli import main
    from handful.jobs.checkpoint import Checkpoint

    offline.require_isolation()
    hosts, add = set(), Checkpoint.add

    def look_and_add(checkpoint, answers):
        hosts.update(offline.listening_hosts())
        add(checkpoint, answers)

    Checkpoint.add = look_and_add
    main(["label", *arguments, "--ray"], standalone_mode=False)
    return {"listening": sorted(hosts), "attempts": offline.packets_for_other_hosts()}


if __name__ == "__main__":
    from jobs import ray_scenarios as module  # workers must find the classes by this name

    name, *rest = sys.argv[1:]
    two = name == "two-nodes"
    print(json.dumps(module.on_two_nodes(*map(Path, rest)) if two else on_a_local_ray(*rest)))
