"""A model that scores images against captions, as CLIP does: which one, and what it needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pathjudge.errors import InputError
from pathjudge.inference.model import need_in_process

OPEN_CLIP = "open_clip:"


@dataclass(frozen=True)
class Contrastive:
    library: Literal["transformers", "open_clip"]
    source: str
    """A repository or a full path. For open_clip, also ARCHITECTURE:TAG_OR_FILE."""
    reported_name: str
    revision: str | None = None

    def unmet_need(self) -> str | None:
        return need_in_process(self.source, self.library)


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
