"""What every model of a patch benchmark is put through."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from pathjudge.classifiers.patches.alterations import Alteration
from pathjudge.classifiers.patches.cache import Cache
from pathjudge.classifiers.patches.captions import Captions
from pathjudge.classifiers.patches.dataset import Patch
from pathjudge.classifiers.patches.files import load
from pathjudge.classifiers.patches.robustness import Perturbation
from pathjudge.classifiers.patches.typos import misspelt
from pathjudge.classifiers.task import Predictions, Variant
from pathjudge.inference.contrastive import Contrastive
from pathjudge.inference.model import Model
from pathjudge.observer import Count
from pathjudge.stats.calibration import BINS

PatchModel = Model | Contrastive


@dataclass(frozen=True)
class PatchPlan:
    name: str
    models: Sequence[PatchModel]
    cache: Path
    captions: Path | None = None
    changes: Sequence[Perturbation] = ()
    stain_reference: Path | None = None
    ensemble: bool = False
    all_wordings: bool = False
    skip_unreadable: bool = False
    batch_size: int = 16
    bins: int = BINS
    seed: int = 0


@dataclass(frozen=True)
class PatchStudy:
    plan: PatchPlan
    patches: Sequence[Patch]
    digests: list[str]
    labels: Sequence[int]
    captions: Captions
    alterations: Mapping[Perturbation, Alteration]
    cache: Cache
    count: Count

    def image(self, at: int, alteration: Alteration) -> tuple[Image.Image, bool]:
        """A patch, and whether the alteration could not be made."""
        clean = load(self.patches[at], self.digests[at])
        altered = alteration.apply(clean)
        return altered or clean, altered is None

    def captions_under(self, change: Perturbation) -> Captions:
        """Templates stay whole: a typo in them would be the same for every class."""
        if change.target != "captions":
            return self.captions
        typo = change.kind.removeprefix("typo-"), int(change.strength), self.plan.seed
        names = [[misspelt(name, *typo) for name in each] for each in self.captions.names]
        return Captions(self.captions.templates, names)

    def variant(self, change: Perturbation, said: Predictions, unchanged: int) -> Variant:
        note = ""
        if change.target == "captions":
            note = "; ".join(names[0] for names in self.captions_under(change).names)
        elif unchanged:
            note = f"{unchanged:,} could not be normalised, as when blank, and are used as they are"
        return Variant("robustness", change.title, said, note)
