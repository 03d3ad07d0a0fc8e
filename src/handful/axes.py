"""From what the user wrote on the three axes to method objects that work together."""

from typing import Any, NamedTuple

from sklearn.base import clone

from handful import registry
from handful.calibration.base import Calibration
from handful.errors import HandfulError
from handful.method import Method
from handful.scoring.base import Scoring
from handful.selection.base import Selector

BASES = {"select": Selector, "scoring": Scoring, "calibration": Calibration}


class Axes(NamedTuple):
    select: Selector
    scoring: Scoring
    calibration: Calibration


def resolve(select: Any, scoring: Any, calibration: Any) -> Axes:
    """Fresh, unfitted methods. Naming a scoring or a calibration makes the other one plain."""
    if calibration == "auto":
        calibration = "blend" if scoring == "auto" else "none"
    axes = Axes(
        _method("select", "fixed" if select == "auto" else select),
        _method("scoring", "direct" if scoring == "auto" else scoring),
        _method("calibration", calibration),
    )
    axes.calibration.check(axes.scoring)
    return axes


def spell(axis: str, method: Method) -> str:
    """A method as the command line would take it."""
    name = registry.name_of(axis, method)
    options = ",".join(f"{k}={v}" for k, v in method.get_params().items() if v is not None)
    return f"{name or type(method).__name__}:{options}".rstrip(":")


def _method(axis: str, given: Any) -> Any:
    if isinstance(given, str):
        method = registry.build(axis, given)
    elif isinstance(given, BASES[axis]):
        method = clone(given)
    else:
        raise HandfulError(
            f"{axis} takes a name ({', '.join(registry.METHODS[axis])}) or an instance of "
            f"{BASES[axis].__name__}, not {given!r}."
        )
    method.validate()
    return method
