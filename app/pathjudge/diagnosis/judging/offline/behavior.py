"""Whether a diagnosis is benign, borderline, in situ or malignant."""

import re

from pathjudge.diagnosis.judging.offline.vocabulary import Vocabulary

MALIGNANT = re.compile(
    r"(?!non|pseudo|pre).*(?:carcinoma|sarcoma|lymphoma|leukemia|melanoma|myeloma|mesothelioma)"
    r"|malignan(?:t|cy)|maligna|cancer|metastatic|anaplastic|dedifferentiated|sarcomatous"
)


def behavior(stems: list[str], vocabulary: Vocabulary) -> str | None:
    """None where neither the words nor the vocabulary say."""
    if "borderline" in stems or {"malignant", "potential"} <= set(stems):
        return "borderline"
    if "invasive" not in stems and {"situ", "noninvasive"} & set(stems):
        return "in situ"
    if "benign" not in stems and any(map(MALIGNANT.fullmatch, stems)):
        return "malignant"
    if {"benign", "reactive", "hyperplasia", "nevus"} & set(stems):
        return "benign"
    for concepts in vocabulary.readings(stems):
        if all("situ" in vocabulary.stems(" ".join(vocabulary.names(c))) for c in concepts):
            return "in situ"
        if (malignant := vocabulary.malignant(concepts)) is not None:
            return "malignant" if malignant else "benign"
    return None
