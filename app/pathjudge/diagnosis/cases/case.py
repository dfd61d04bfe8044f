"""A case, apart from how it was read or is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from pathjudge.errors import InputError
from pathjudge.tabular.columns import Column, attribute_name
from pathjudge.text import checked_name, digest, tidy, words

CONTEXT = ("age", "sex", "organ", "site", "stain", "history")
"""What a model may see, in the order of the prompt."""

_NOT_ATTRIBUTES = ("id", "image", "diagnosis", "question", "age", "history")

CASE_ID_ALIASES = (
    "id, case id, case, case no, case number, case code, accession, accession no,"
    "accession number, specimen id, sample id"
)
COLUMNS = (
    Column("id", CASE_ID_ALIASES, required=True),
    Column(
        "image",
        "images, image path, image paths, image file, image files, image name, image filename,"
        "img, img path, file, files, file name, file path, path, photo, picture, micrograph",
        required=True,
        repeats=True,
    ),
    Column(
        "diagnosis",
        "final diagnosis, reference diagnosis, reference, ground truth, ground truth diagnosis,"
        "gold standard, true diagnosis, correct diagnosis, consensus diagnosis, expert diagnosis,"
        "pathology diagnosis, pathological diagnosis, pathologic diagnosis, histological diagnosis,"
        "histologic diagnosis, histopathological diagnosis, dx, final dx",
        required=True,
        decisive=True,
    ),
    Column("question", "clinical question"),
    Column("age", "patient age, age years, age in years"),
    Column("sex", "gender, patient sex, patient gender"),
    Column("site", "biopsy site, specimen site, anatomic site, anatomical site, body site"),
    Column(
        "history",
        "clinical history, patient history, clinical information, clinical info, clinical details,"
        "clinical context, context",
    ),
    Column("stain", "staining, stain type"),
    Column("patient", "patient id, patient no, patient number, patient code"),
    Column("organ", "organ system"),
    Column("country", "country of origin"),
    Column("region", "world region, geographic region, geographical region"),
    Column("difficulty", "difficulty level, case difficulty"),
)


def case_cells(fields: Sequence[tuple[str, str]]) -> dict[str, str]:
    """A form's fields as the cells of a row: named and tidied as a table's would be."""
    cells = {"id": "", "diagnosis": ""}
    for header, value in fields:
        known = next((column.name for column in COLUMNS if column.matches(header)), None)
        name = known or checked_name(attribute_name(tidy(header)), "attribute name")
        if cell := tidy(value):
            if cells.get(name):
                raise InputError(f"The {name} is given twice.")
            cells[name] = cell
    return cells


@dataclass(frozen=True)
class Case:
    id: str
    reference: str
    question: str
    context: Mapping[str, str]
    attributes: Mapping[str, str]
    """What results are broken down by. Sex, organ, site and stain are context as well."""
    images: Sequence[str]
    """Content hashes, in order."""

    @classmethod
    def from_cells(cls, cells: Mapping[str, str], images: Sequence[str]) -> Self:
        filled = {name: cell for name, cell in cells.items() if cell}
        return cls(
            id=cells["id"],
            reference=cells["diagnosis"],
            question=filled.get("question", ""),
            context={name: filled[name] for name in CONTEXT if name in filled},
            attributes={name: cell for name, cell in filled.items() if name not in _NOT_ATTRIBUTES},
            images=tuple(images),
        )

    @property
    def digest(self) -> str:
        return digest(
            self.id, self.reference, self.question, self.context, self.attributes, self.images
        )

    @property
    def giveaway(self) -> str | None:
        """The column, of those that a model sees, in which the reference diagnosis stands."""
        reference = " ".join(words(self.reference))
        # Scripts without spaces have no word boundaries to respect.
        needle = reference if reference[:1] >= "\u2e80" else f" {reference} "
        for name, text in {"question": self.question, **self.context}.items():
            if reference and needle in f" {' '.join(words(text))} ":
                return name
        return None
