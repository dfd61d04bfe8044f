"""Whether the models that answered are the ones that were asked for."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from pathjudge.inference.model import Model

_TAGS = {"latest", "free", "nitro", "floor", "online", "exacto"}
_SIBLINGS = {
    "mini",
    "nano",
    "lite",
    "small",
    "large",
    "pro",
    "plus",
    "max",
    "turbo",
    "flash",
    "air",
}


class Served(NamedTuple):
    label: str
    model: Model
    names: Collection[str]
    """As its replies state them."""


def served_names(served_by: Iterable[str | None]) -> list[str]:
    """The models alone, without their builds."""
    return sorted({each.partition(", ")[0] for each in served_by if each})


def shared_models(served: Iterable[Served]) -> dict[str, str]:
    """A warning for each model that answered under several names."""
    askers = defaultdict(list)
    for each in served:
        for name in () if each.model.in_process else each.names:
            askers[name].append(each)
    return {
        name: f"One model, {name}, answered under several names: "
        f"{', '.join(dict.fromkeys(each.label for each in some))}. "
        "They are not different models. Check what the server has loaded."
        for name, some in sorted(askers.items())
        if len({each.model.name for each in some}) > 1
    }


def mistaken_models(served: Iterable[Served]) -> Iterator[str]:
    remote = [each for each in served if not each.model.in_process]
    yield from (shared := shared_models(remote)).values()
    for label, model, names in remote:
        if len(names) > 1:
            yield f"{label}: several models answered in its name: {', '.join(list(names)[:5])}."
        # On Azure, the name that is asked for is the user's own.
        elif not model.is_on_azure:
            for name in names:
                if name not in shared and not _alike(model.name, name):
                    yield f"{label}: the server says that {name} answered, not {model.name}."


def _alike(asked: str, served: str) -> bool:
    """Servers add a path, a date or a quantisation to a name, and drop a prefix or a tag."""
    ours, theirs = _parts(asked) - _TAGS, _parts(served)
    return ours <= theirs and not (theirs - ours) & _SIBLINGS


def _parts(name: str) -> set[str]:
    """Words and numbers, where 3-5 and 3.5 are one, and so are 4-0 and 4."""
    name = re.sub(r"(?<![0-9])([0-9])-([0-9])(?![0-9a-z])", r"\1.\2", name.lower())
    parts = re.findall(r"[^\W\d_]+|[0-9]+(?:\.[0-9]+)?", name.rpartition("/")[2])
    return {part.removesuffix(".0") for part in parts}
