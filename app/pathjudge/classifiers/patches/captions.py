"""Captions: templates × names of classes, from a file that users can replace."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from pathjudge import limits
from pathjudge.classifiers.patches.presets import Preset
from pathjudge.errors import InputError
from pathjudge.settings import validated
from pathjudge.text import answer_key, group_key, parse_toml, shorten

PLACE = "{}"
_DEFAULT = Path(__file__).with_name("captions.toml")
# With two names to a class, these make as many wordings as all the templates do with one.
_TEMPLATES_OF_PRESETS = 4

_Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
_Names = Annotated[
    list[_Line],
    Field(min_length=1),
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
]


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    templates: list[_Line] | None = Field(None, min_length=1)
    classes: dict[str, _Names] = {}


class Wording(NamedTuple):
    title: str
    captions: list[str]
    """One for each class."""


@dataclass(frozen=True)
class Captions:
    templates: Sequence[str]
    names: Sequence[Sequence[str]]
    """The synonyms of each class."""

    def wordings(self) -> list[Wording]:
        """Each template with the first names, then the second. A class's last name repeats."""
        most = max(map(len, self.names))
        return [
            Wording(
                template + f" [name {at + 1}]" * (most > 1),
                [template.replace(PLACE, names[min(at, len(names) - 1)]) for names in self.names],
            )
            for at in range(most)
            for template in self.templates
        ]

    def by_class(self, *, ensemble: bool) -> list[list[str]]:
        """Every caption of each class, or only its first."""
        columns = zip(*(wording.captions for wording in self.wordings()), strict=True)
        return [list(dict.fromkeys(column))[: None if ensemble else 1] for column in columns]


def choose_captions(
    codes: Sequence[str], preset: Preset | None, text: str | None = None, file: str | None = None
) -> Captions:
    """What the user's file leaves out comes from the preset, or from the classes' own names."""
    given = _parse(text, file) if text is not None else _File()
    default = _parse(_DEFAULT.read_text("utf-8"), None).templates or []
    templates = given.templates or default[: _TEMPLATES_OF_PRESETS if preset else None]
    known = preset.classes if preset else {}
    names: dict[str, Sequence[str]] = {code: known.get(code, [_readable(code)]) for code in codes}
    spelt = {group_key(key): code for code, (title, _) in known.items() for key in (title, code)}
    spelt |= {group_key(code): code for code in codes}
    problems = [f"the template {shorten(t)!r} has no {PLACE}" for t in templates if PLACE not in t]
    for key, value in given.classes.items():
        if (code := spelt.get(group_key(key))) is None:
            problems.append(
                f"{shorten(key)!r} is none of the classes: {shorten(', '.join(codes), 300)}"
            )
        elif code in names:
            names[code] = list(dict.fromkeys(value))
    captions = Captions(list(dict.fromkeys(templates)), list(names.values()))
    problems += _faults(codes, captions)
    if problems:
        raise InputError(problems, file)
    return captions


def as_toml(codes: Sequence[str], captions: Captions) -> str:
    def quoted(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    lines = [_DEFAULT.read_text("utf-8").partition("\n")[0], "templates = ["]
    lines += [*(f"    {quoted(template)}," for template in captions.templates), "]", ""]
    lines += [
        "# For each folder or label, what captions call it, and then any synonyms.",
        "[classes]",
    ]
    lines += [f"{quoted(c)} = {quoted(n)}" for c, n in zip(codes, captions.names, strict=True)]
    return "\n".join(lines)


def _parse(text: str, file: str | None) -> _File:
    try:
        return validated(_File, parse_toml(text), file)
    except ValueError as error:
        message = f"not valid TOML ({error}); `pathjudge captions` prints an example"
        raise InputError(message, file) from None


def _readable(code: str) -> str:
    """01_TUMOR is TUMOR: such a number only puts folders in order."""
    return " ".join(re.sub(r"^[0-9]+_(?=[^\W\d_])", "", code).replace("_", " ").split())


def _faults(codes: Sequence[str], captions: Captions) -> Iterator[str]:
    owners: dict[str, str] = {}
    for code, names in zip(codes, captions.names, strict=True):
        for name in names:
            if not any(map(str.isalpha, name)):
                yield f"The class {code!r} needs a name in words. Give --captions or --preset."
            elif (owner := owners.setdefault(answer_key(name), code)) != code:
                yield f"The classes {owner!r} and {code!r} are both called {name!r}."
    if len(captions.templates) * max(map(len, captions.names), default=0) > limits.WORDINGS:
        yield f"Templates × synonyms make more than {limits.WORDINGS} wordings."
