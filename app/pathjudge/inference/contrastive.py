"""A model that scores images against captions, as CLIP does: which one, and what it needs."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pathjudge.errors import InputError
from pathjudge.inference.model import Model

OPEN_CLIP = "open_clip:"


@dataclass(frozen=True)
class Contrastive:
    library: Literal["transformers", "open_clip"]
    source: str
    """A repository or a full path. For open_clip, also ARCHITECTURE:TAG_OR_FILE."""
    reported_name: str
    revision: str | None = None

    def unmet_need(self) -> str | None:
        if not (find_spec("torch") and find_spec("transformers")):
            return "torch and transformers: install pathjudge with the extra `local`"
        if not find_spec(self.library):
            return "open_clip: install pathjudge with the extra `open-clip`"
        if Path(self.source).is_absolute() and not Path(self.source).is_dir():
            return f"the folder {self.source}"
        return None


def from_transformers(model: Model) -> Contrastive:
    return Contrastive("transformers", model.source, model.reported_name, model.revision)


def from_open_clip(spec: str) -> Contrastive:
    source = spec.removeprefix(OPEN_CLIP).removeprefix("hf-hub:")
    path = Path(source).expanduser()
    if source and (path.is_dir() or source.startswith((".", "~", "/"))):
        return Contrastive("open_clip", str(path.resolve()), path.resolve().name)
    architecture, _, weights = source.partition(":")
    if not weights and "/" not in architecture:
        # open_clip would build the architecture with random weights.
        raise InputError(
            f"{spec!r} names no weights. Write open_clip:REPO_OR_FOLDER or "
            "open_clip:ARCHITECTURE:TAG_OR_FILE."
        )
    name = f"{architecture}:{Path(weights).name}" if weights else source
    return Contrastive("open_clip", source, name)
