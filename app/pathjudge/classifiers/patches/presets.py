"""Published sets of patches: where their paths state the class, and what the classes are called."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pathjudge.errors import InputError

NO_PRESET = "none"


@dataclass(frozen=True)
class Preset:
    name: str
    example: str
    pattern: str
    """Matches the end of a path, less its extension. The group ``code`` is the class."""
    classes: Mapping[str, tuple[str, str]]
    """Two names for each code. Reports use the first."""
    patient: str = ""
    """Made of the pattern's groups, as are the values of ``attributes``."""
    attributes: tuple[tuple[str, str], ...] = ()
    signature: str = ""
    """What a path must hold besides, for the preset to be chosen unasked."""
    beside: str = ""
    """Matches files that are published with the set and are no part of its task."""
    caution: str = ""

    def read(self, path: str) -> re.Match[str] | None:
        return re.search(rf"(?i)(?:^|/)(?:{self.pattern})\.\w+$", path)

    def code(self, found: re.Match[str]) -> str:
        return next(code for code in self.classes if code.casefold() == found["code"].casefold())

    def is_beside(self, path: str) -> bool:
        return bool(self.beside and re.search(self.beside, path, re.IGNORECASE))

    def recognises(self, path: str) -> bool:
        return bool(self.read(path) and re.search(self.signature, path, re.IGNORECASE))


def _breakhis(name: str, kind: str, classes: Mapping[str, tuple[str, str]]) -> Preset:
    return Preset(
        name,
        "SOB_B_TA-14-16184-200-025.png",
        rf"(?P<kind>SOB_{kind})-(?P<slide>\d+-\d+[A-Z]*)-(?P<power>40|100|200|400)-\d+",
        classes,
        patient="{kind}_{slide}",
        attributes=(("magnification", "{power}×"),),
        caution="Patients are BreakHis's own folders. Some of these share a case number, so the "
        "intervals may be a little narrow.",
    )


_ALL = (
    Preset(
        "crc-100k",
        "TUM/TUM-AAALPREY.tif",
        r"(?P<code>ADI|BACK|DEB|LYM|MUC|MUS|NORM|STR|TUM)[/-][^/]+",
        {
            "ADI": ("adipose tissue", "fat"),
            "BACK": ("background", "empty glass"),
            "DEB": ("debris", "necrosis"),
            "LYM": ("lymphocytes", "a lymphoid aggregate"),
            "MUC": ("mucus", "a pool of mucin"),
            "MUS": ("smooth muscle", "muscularis propria"),
            "NORM": ("normal colon mucosa", "benign colonic crypts"),
            "STR": ("cancer-associated stroma", "desmoplastic stroma"),
            "TUM": ("colorectal adenocarcinoma", "malignant colonic glands"),
        },
        signature=r"/[A-Z]{3,4}-(TCGA-)?[A-Z]{8}\.\w+$",
    ),
    Preset(
        "kather-2016",
        "01_TUMOR/NAME.tif",
        r"0\d_(?P<code>TUMOR|STROMA|COMPLEX|LYMPHO|DEBRIS|MUCOSA|ADIPOSE|EMPTY)/[^/]+",
        {
            "TUMOR": ("colorectal adenocarcinoma", "malignant colonic glands"),
            "STROMA": ("simple stroma", "fibrous tissue or smooth muscle"),
            "COMPLEX": ("complex stroma", "stroma with single tumor or immune cells"),
            "LYMPHO": ("lymphocytes", "a lymphoid aggregate"),
            "DEBRIS": ("debris", "necrosis, blood or mucus"),
            "MUCOSA": ("normal colon mucosa", "benign colonic crypts"),
            "ADIPOSE": ("adipose tissue", "fat"),
            "EMPTY": ("background", "empty glass"),
        },
    ),
    _breakhis(
        "breakhis",
        "[BM]_(?P<code>A|F|PT|TA|DC|LC|MC|PC)",
        {
            "A": ("adenosis", "adenosis of the breast"),
            "F": ("fibroadenoma", "fibroadenoma of the breast"),
            "PT": ("phyllodes tumor", "benign phyllodes tumor of the breast"),
            "TA": ("tubular adenoma", "tubular adenoma of the breast"),
            "DC": ("ductal carcinoma", "breast carcinoma of no special type"),
            "LC": ("lobular carcinoma", "lobular carcinoma of the breast"),
            "MC": ("mucinous carcinoma", "colloid carcinoma of the breast"),
            "PC": ("papillary carcinoma", "papillary carcinoma of the breast"),
        },
    ),
    _breakhis(
        "breakhis-binary",
        "(?P<code>[BM])_[A-Z]{1,2}",
        {
            "B": ("benign breast tumor", "a benign lesion of the breast"),
            "M": ("malignant breast tumor", "carcinoma of the breast"),
        },
    ),
    Preset(
        "databiox",
        "01_BC_G1_9057_40x_1.JPG",
        r"\d+_BC_(?P<code>G[123])_(?>(?P<specimen>[^/]+?)_(?P<power>4|10|20|40)x)[^/]*",
        {
            f"G{grade}": (
                f"grade {grade} invasive ductal carcinoma",
                f"{how} differentiated breast carcinoma",
            )
            for grade, how in enumerate(["well", "moderately", "poorly"], 1)
        },
        patient="{specimen}",
        attributes=(("magnification", "{power}×"),),
    ),
    Preset(
        "gashissdb",
        "160/Abnormal/NAME.png",
        r"(?:(?P<size>80|120|160)/)?(?P<code>Normal|Abnormal)/[^/]+",
        {
            "Normal": ("normal gastric tissue", "stomach without cancer"),
            "Abnormal": ("gastric cancer", "adenocarcinoma of the stomach"),
        },
        attributes=(("size", "{size} pixels"),),
        signature="GasHis",
    ),
    Preset(
        "breast-idc",
        "10253_idx5_x1351_y1101_class0.png",
        r"(?P<patient>\d+)_idx5_x\d+_y\d+_class(?P<code>[01])",
        {
            "0": ("breast tissue without invasive carcinoma", "benign breast tissue"),
            "1": ("invasive ductal carcinoma", "invasive breast cancer"),
        },
        patient="{patient}",
    ),
    Preset(
        "lc25000-lung",
        "lung_aca/lungaca1.jpeg",
        r"lung(?P<code>n|aca|scc)\d+",
        {
            "n": ("benign lung tissue", "normal alveoli"),
            "aca": ("lung adenocarcinoma", "adenocarcinoma of the lung"),
            "scc": ("lung squamous cell carcinoma", "squamous carcinoma of the lung"),
        },
        beside=r"/colon(ca|n)\d+\.\w+$",
        caution="LC25000's images are rotated and flipped copies of far fewer originals, which it "
        "does not identify. The intervals are therefore much too narrow.",
    ),
)
PRESETS = {preset.name: preset for preset in _ALL}


def get_preset(name: str) -> Preset | None:
    if (key := name.casefold()) != NO_PRESET and key not in PRESETS:
        raise InputError(
            f"There is no preset {name!r}. Choose {', '.join(PRESETS)} or {NO_PRESET}."
        )
    return PRESETS.get(key)
