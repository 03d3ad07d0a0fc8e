import numpy as np

from handful.core.capabilities import Capability
from handful.core.features import Features, FeatureSpec
from handful.core.method import Decision
from handful.heads.evidence import Evidence


class Head(Decision):
    """Sees only arrays. Subclass this, and write `learn` and `logits`.

    The other members say what the readers should read for it. By default that is the language
    model's last hidden state, of the examples alone.

    Args:
        sample: The most examples to learn from.
    """

    needs_answer_position = True
    needs_every_class = True
    unlabelled = 0  # the most unlabelled rows to learn from
    excerpt_characters = (0, 0)  # the most of an excerpt, and of its opening; 0 reads all whole
    threshold_ = 0.5  # as in `Labels`. `learn` may set another.

    def __init__(self, sample: int = 2048) -> None:
        self.sample = sample

    def validate(self) -> None:
        self._check_number("sample", least=1, whole=True)

    def learn(self, evidence: Evidence) -> None:
        raise NotImplementedError

    def logits(self, features: Features) -> np.ndarray:
        """[rows, classes]."""
        raise NotImplementedError

    def parts(self, features: Features) -> dict[str, np.ndarray]:
        """What adds up to the logits, before any last step, by name. Each is [rows, classes]."""
        return {type(self).__name__.lower(): self.logits(features)}

    def similarity(self, features: Features) -> np.ndarray | None:
        """[rows, sampled examples]: how alike they are, up to 1, if it keeps the examples."""
        return None

    def held_out(self) -> dict[int, np.ndarray]:
        """Cross-validated logits by example index, if `learn` cross-validated."""
        return {}

    def spec(self, offered: set[Capability]) -> FeatureSpec:
        """What the language model should read, given what it has to offer at a fair cost."""
        return FeatureSpec()

    def model_for(self, reader: str, class_count: int) -> str:
        """The model of each other reader: a name, "auto" or "none"."""
        return "none"

    @property
    def neutral_from(self) -> int:
        """Without unlabelled rows, how many examples lend their words to `Evidence.neutral`.
        At 0 no such texts are read."""
        return 0

    def needs(self) -> set[Capability]:
        return self.spec(set()).needs
