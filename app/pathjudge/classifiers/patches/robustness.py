"""The tests of robustness, and how a user names them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pathjudge.errors import InputError

ALL = "all"
ATTACK_STEPS = {"fgsm": 1, "pgd": 10}


class _Kind(NamedTuple):
    target: Literal["captions", "image", "stain", "gradient"]
    title: str
    defaults: tuple[float, ...] = (0,)
    limits: tuple[float, float] | None = None
    whole: bool = False


_KINDS = {
    "typo-remove": _Kind("captions", "Typos, {:g} removed", (1,), (1, 20), whole=True),
    "typo-replace": _Kind("captions", "Typos, {:g} replaced", (1,), (1, 20), whole=True),
    "typo-swap": _Kind("captions", "Typos, {:g} swapped", (1,), (1, 20), whole=True),
    "blur": _Kind("image", "Blur, σ {:g} px", (2,), (0.1, 100)),
    "jpeg": _Kind("image", "JPEG, quality {:g}", (30,), (1, 100), whole=True),
    "brightness": _Kind("image", "Brightness × {:g}", (0.7, 1.3), (0, 10)),
    "contrast": _Kind("image", "Contrast × {:g}", (0.7, 1.3), (0, 10)),
    "flip-horizontal": _Kind("image", "Flip, horizontal"),
    "flip-vertical": _Kind("image", "Flip, vertical"),
    "rotate": _Kind("image", "Rotation by {:g}°", (90,), (-360, 360)),
    "macenko": _Kind("stain", "Macenko's normalisation"),
    "reinhard": _Kind("stain", "Reinhard's normalisation"),
    "fgsm": _Kind("gradient", "FGSM attack, ε {:g}/255", (1,), (0.001, 255)),
    "pgd": _Kind("gradient", "PGD attack, ε {:g}/255", (1,), (0.001, 255)),
}
# Thirty passes over the images are not started unasked.
_NOT_IN_ALL = ("pgd",)


@dataclass(frozen=True)
class Perturbation:
    kind: str
    strength: float

    @property
    def target(self) -> str:
        return _KINDS[self.kind].target

    @property
    def title(self) -> str:
        return _KINDS[self.kind].title.format(self.strength)


def parse_changes(specs: Sequence[str]) -> list[Perturbation]:
    """Each is ``all``, ``KIND``, ``KIND:STRENGTH`` or a family of kinds, as ``typo`` is."""
    changes = []
    for spec in filter(None, (part.strip().lower() for each in specs for part in each.split(","))):
        name, colon, stated = spec.partition(":")
        kinds = [kind for kind in _KINDS if name in (kind, kind.partition("-")[0])]
        if spec == ALL:
            kinds = [kind for kind in _KINDS if kind not in _NOT_IN_ALL]
        if not kinds:
            raise InputError(f"There is no test {spec!r}. Choose {ALL}, or {', '.join(_KINDS)}.")
        for kind in kinds:
            strengths = [_strength(kind, stated)] if colon else _KINDS[kind].defaults
            changes += [Perturbation(kind, float(strength)) for strength in strengths]
    return list(dict.fromkeys(changes))


def _strength(name: str, stated: str) -> float:
    kind = _KINDS[name]
    if kind.limits is None:
        raise InputError(f"The test {name} has no strength.")
    try:
        value = float(stated)
    except ValueError:
        value = float("nan")
    low, high = kind.limits
    if not low <= value <= high or (kind.whole and not value.is_integer()):
        number = "whole number" if kind.whole else "number"
        raise InputError(f"The strength of {name} is a {number} from {low:g} to {high:g}.")
    return value
