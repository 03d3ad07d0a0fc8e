"""From what the user wrote on the three axes to method objects that work together."""

from typing import Any, NamedTuple

from sklearn.base import clone

from handful.backends.base import Backend
from handful.core.calibration import Calibration
from handful.core.errors import HandfulError, listing
from handful.core.method import Method
from handful.pipeline import registry
from handful.pipeline.scoring.base import Scoring
from handful.pipeline.selection.base import Selector

BASES = {"select": Selector, "scoring": Scoring, "calibration": Calibration}
_PLAIN = {"select": "fixed", "scoring": "direct", "calibration": "none"}


class Axes(NamedTuple):
    select: Selector
    scoring: Scoring
    calibration: Calibration

    def require(self, backend: Backend) -> None:
        """Refuse a back end that cannot give what one of the methods needs."""
        for axis, method in self._asdict().items():
            if missing := method.needs() - backend.capabilities:
                raise HandfulError(
                    f"The {axis} method {as_flag(axis, method).partition(':')[0]} needs "
                    f"{listing(sorted(m.value for m in missing))}, which {backend.name} does not "
                    f"give. Use a local model, or another method, such as {_PLAIN[axis]}."
                )

    def encoders(self) -> list[str]:
        return sorted({name for method in self for name in method.encoders()})


def resolve(select: Any, scoring: Any, calibration: Any) -> Axes:
    """Fresh, unfitted methods. Naming a scoring or a calibration makes the other one plain."""
    if calibration == "auto":
        calibration = "guided" if scoring == "auto" else "none"
    axes = Axes(
        _method("select", "fixed" if select == "auto" else select),
        _method("scoring", "direct" if scoring == "auto" else scoring),
        _method("calibration", calibration),
    )
    axes.calibration.check(axes.scoring)
    return axes


def as_flag(axis: str, method: Method) -> str:
    """A method with its options, as the command line would take it."""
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
