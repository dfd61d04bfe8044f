"""Labelled patches: a folder for each class, a published layout, or a table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pathjudge.classifiers.patches.presets import PRESETS, Preset, get_preset
from pathjudge.classifiers.predictions_table import (
    LABEL,
    PATIENT,
    chosen_attributes,
    no_label,
    patients_of,
)
from pathjudge.errors import InputError, Problem
from pathjudge.tabular.columns import Column, check_overrides
from pathjudge.tabular.files import Folder, locate
from pathjudge.tabular.groups import NOT_STATED, group_values, one_spelling
from pathjudge.tabular.reader import Table, TableOptions
from pathjudge.tabular.sources import open_table
from pathjudge.text import group_key, is_missing, plural, shorten, storable

COLUMNS = (
    Column("image", "path, file, filename, file name, image path, patch, tile", required=True),
    LABEL,
    PATIENT,
)
_EXTENSIONS = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


@dataclass(frozen=True, slots=True)
class Patch:
    id: str
    """Its path, from the folder or as the table writes it."""
    path: str
    code: str
    """Its class, as the data spell it."""
    patient: str | None = None
    attributes: tuple[tuple[str, str], ...] = ()


@dataclass
class PatchSet:
    name: str
    patches: list[Patch]
    preset: Preset | None
    warnings: list[Problem] = field(default_factory=list)
    table: Table | None = None

    def codes(self) -> list[str]:
        """Of the classes that have patches: in the preset's order, or else in natural order."""
        present = list(group_values(list({patch.code for patch in self.patches})))
        order = list(self.preset.classes) if self.preset else []
        return sorted(present, key=lambda code: order.index(code) if code in order else len(order))

    def titles(self) -> list[str]:
        known: Mapping[str, Sequence[str]] = self.preset.classes if self.preset else {}
        return [known.get(code, [code])[0] for code in self.codes()]

    def attributes(self) -> dict[str, list[str]]:
        names = dict.fromkeys(name for patch in self.patches for name, _ in patch.attributes)
        return {
            name: [dict(patch.attributes).get(name, NOT_STATED) for patch in self.patches]
            for name in names
        }


def read_dataset(
    source: Path, *, preset: str | None, options: TableOptions, by: Sequence[str] = ()
) -> PatchSet:
    """Without a ``preset``, one is chosen if it recognises every file of a folder."""
    chosen = get_preset(preset) if preset else None
    if not source.is_dir():
        return _from_table(source, chosen, options, by)
    if by:
        raise InputError("--by names a column, so it needs a table of patches.")
    root = Path(os.path.normpath(source.absolute()))
    files, others = list[str](), list[str]()
    for name in sorted(_walk(root)):
        (files if name.lower().endswith(_EXTENSIONS) else others).append(name)
    if not files:
        raise InputError("holds no JPEG, PNG, TIFF, BMP or WebP image", str(source))
    dataset = PatchSet(storable(root.name), [], chosen)
    if others:
        dataset.warnings.append(left_out(others, "with no image's extension"))
    if preset is None:
        dataset.preset = _recognise(root, files, dataset.warnings)
    if dataset.preset:
        _by_preset(dataset, dataset.preset, root, files)
    else:
        _by_folder(dataset, root, files)
    return dataset


def left_out(names: Sequence[str], why: str) -> Problem:
    first = storable(", ".join(names[:3])) + ", …" * (len(names) > 3)
    return Problem(f"Left out {plural(len(names), 'file')} {why}: {first}")


def _walk(root: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", str(error.filename))

    for folder, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        inside = Path(folder).relative_to(root)
        if any((root / above).samefile(folder) for above in inside.parents):
            folders.clear()
            continue
        folders[:] = filter(_is_content, folders)
        yield from ((inside / name).as_posix() for name in files if _is_content(name))


def _is_content(name: str) -> bool:
    return not name.startswith(".") and name.casefold() not in _CLUTTER


def _recognise(root: Path, files: Sequence[str], warnings: list[Problem]) -> Preset | None:
    """A user who has sorted published files into other classes keeps those."""
    full, passed_over = root.as_posix(), []
    for preset in PRESETS.values():
        own = [name for name in files if not preset.is_beside(f"{full}/{name}")]
        known = [name for name in own if preset.recognises(f"{full}/{name}")]
        if 2 * len(known) <= len(own):
            continue
        pairs = {
            (name.partition("/")[0], preset.code(found))
            for name in known
            if (found := preset.read(f"{full}/{name}"))
        }
        is_sorted = all(name.count("/") == 1 for name in files)
        is_one_to_one = len(pairs) == len(dict(pairs)) == len({code for _, code in pairs})
        agrees = len(own) == len(files) and is_one_to_one
        if len(known) == len(own) and (agrees or not is_sorted):
            return preset
        passed_over.append(preset.name)
    if passed_over:
        message = "Folders are taken as the classes. To read the published names, give --preset"
        warnings.append(Problem(f"{message} {passed_over[0]}."))
    return None


def _by_preset(dataset: PatchSet, preset: Preset, root: Path, files: Sequence[str]) -> None:
    problems, beside, full = [], [], root.as_posix()
    for name in files:
        if not (found := preset.read(path := f"{full}/{name}")):
            if preset.is_beside(path):
                beside.append(name)
            else:
                message = f"not named as in {preset.name}, such as {preset.example}"
                problems.append(Problem(message, storable(name)))
            continue
        parts = {key: value.upper() for key, value in found.groupdict().items() if value}
        attributes = tuple(
            (key, form.format_map(parts))
            for key, form in preset.attributes
            if any(f"{{{part}}}" in form for part in parts)
        )
        patient = storable(preset.patient.format_map(parts)) or None
        dataset.patches.append(Patch(storable(name), path, preset.code(found), patient, attributes))
    if problems:
        raise InputError(problems)
    if beside:
        dataset.warnings.append(left_out(beside, f"outside the task of {preset.name}"))


def _by_folder(dataset: PatchSet, root: Path, files: Sequence[str]) -> None:
    if loose := [name for name in files if "/" not in name]:
        raise InputError(
            f"{plural(len(loose), 'image')} in no class's folder, such as "
            f"{storable(loose[0])}. Make a folder for each class, or give a table of image "
            "and label, or a --preset",
            str(root),
        )
    filled = [name.partition("/")[0] for name in files]
    codes = one_spelling(map(storable, filled))
    if {code.casefold() for code in codes.values()} <= _SPLITS:
        raise InputError("its folders are splits, not classes. Give one of them", str(root))
    dataset.patches = [
        Patch(storable(name), f"{root}/{name}", codes[storable(folder)])
        for name, folder in zip(files, filled, strict=True)
    ]
    folders = {each.name for each in root.iterdir() if _is_content(each.name) and each.is_dir()}
    if empty := sorted(folders - set(filled)):
        names = shorten(storable(", ".join(empty)), 200)
        dataset.warnings.append(Problem(f"A folder without images is no class: {names}"))


def _from_table(
    source: Path, preset: Preset | None, options: TableOptions, by: Sequence[str]
) -> PatchSet:
    check_overrides(options.columns, COLUMNS)
    with open_table(source, COLUMNS, options, usual_name="patches") as (table, files):
        if not isinstance(files, Folder):
            raise InputError("unpack it, and give its folder or table", source.name)
    rows = sorted(table.rows, key=lambda row: row.cells["image"])
    ids = [row.cells["image"] for row in rows]
    attributes = chosen_attributes([table], by)
    patients = patients_of(table, rows, ids) or [""] * len(rows)
    codes = one_spelling(row.cells["label"] for row in rows)
    known = {
        group_key(text): code
        for code, names in (preset.classes if preset else {}).items()
        for text in (code, *names)
    }
    patches, first_rows = [], dict[str, int]()
    for row, id_, patient in zip(rows, ids, patients, strict=True):
        code, found = codes[row.cells["label"]], locate(files, id_) if id_ else None
        if is_missing(code):
            table.refuse(row.number, no_label(code))
        elif preset and group_key(code) not in known:
            allowed = ", ".join(preset.classes)
            table.refuse(row.number, f"{shorten(code)!r} is no class of {preset.name}: {allowed}")
        elif found is None:
            table.refuse(row.number, f"the image {shorten(id_, 200)!r} is not found")
        elif (first := first_rows.setdefault(found[0], row.number)) != row.number:
            table.refuse(row.number, f"the image {shorten(id_, 200)!r} is also in row {first}")
        else:
            values = tuple((k, row.extras[k]) for k in attributes if not is_missing(row.extras[k]))
            patches.append(
                Patch(id_, found[0], known.get(group_key(code), code), patient or None, values)
            )
    table.check()
    return PatchSet(storable(source.stem), patches, preset, list(table.warnings), table)
