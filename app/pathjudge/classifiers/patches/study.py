"""What every model of a patch benchmark is put through."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from PIL import Image

from pathjudge.classifiers.patches.alterations import Alteration
from pathjudge.classifiers.patches.cache import Cache
from pathjudge.classifiers.patches.captions import Captions
from pathjudge.classifiers.patches.dataset import Patch
from pathjudge.classifiers.patches.files import load
from pathjudge.classifiers.patches.robustness import Perturbation
from pathjudge.classifiers.patches.typos import with_typos
from pathjudge.observer import Count


@dataclass(frozen=True)
class PatchStudy:
    patches: Sequence[Patch]
    digests: Sequence[str]
    labels: Sequence[int]
    captions: Captions
    changes: Sequence[Perturbation]
    alterations: Mapping[Perturbation, Alteration]
    seed: int
    cache: Cache
    count: Count

    def image(self, at: int, alteration: Alteration) -> tuple[Image.Image, bool]:
        """A patch, and whether the alteration could not be made."""
        clean = load(self.patches[at], self.digests[at])
        altered = alteration.apply(clean)
        return altered or clean, altered is None

    def misspelt(self, change: Perturbation) -> Captions:
        kind = change.kind.removeprefix("typo-")
        return with_typos(self.captions, kind, count=int(change.strength), seed=self.seed)

    def typo_note(self, change: Perturbation) -> str:
        return "; ".join(names[0] for names in self.misspelt(change).names)
