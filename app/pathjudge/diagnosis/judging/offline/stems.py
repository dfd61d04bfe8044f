"""Reduce a name to words that are equal across spellings, plurals and word orders."""

import re
import unicodedata

from pathjudge.text import words

# The words of a row name one site; the first stands for all.
_SITES = """\
adrenal|anus anal|appendix appendiceal|bladder|bone|brain cerebral|breast mammary|cecum cecal
cervix cervical|colon colonic colorectal colorectum|duodenum duodenal|endometrium endometrial
esophagus esophageal|gallbladder|heart cardiac|ileum ileal|kidney renal|larynx laryngeal|lip
liver hepatic|lung pulmonary|mediastinum mediastinal|nasopharynx nasopharyngeal|ovary ovarian
pancreas pancreatic|parathyroid|parotid|penis penile|peritoneum peritoneal|pituitary
pleura pleural|prostate prostatic|rectum rectal|salivary|scalp|sigmoid|skin cutaneous
spleen splenic|stomach gastric|testis testicular|thymus thymic|thyroid|tongue|tonsil
ureter ureteral|uterus uterine|vagina vaginal|vulva vulvar
anterior|posterior|proximal|distal|upper|lower|thoracic|abdominal"""
_EQUALS = """\
tumor neoplasm neoplasia|disease disorder syndrome|nevus nevi|metastatic metastasis metastases
invasive infiltrating|atypia atypical|dysplasia dysplastic|1 i|2 ii|3 iii|4 iv"""
_FILLERS = frozenset(
    {"a", "an", "the", "of", "in", "and", "with", "to", "s", "nos", "who", "gland", "left", "right"}
    | {"type", "subtype", "variant", "pattern", "cell", "score"}
)
_LETTERED = frozenset({"type", "hepatitis", "hemophilia", "group", "vitamin", "influenza"})
_BRITISH = (("ae", "e"), ("oe", "e"), ("our", "or"), ("iz", "is"), ("leuc", "leuk"), ("tre", "ter"))


class Stemmer:
    def __init__(self) -> None:
        self._equals = _table(f"{_SITES}|{_EQUALS}")
        self.sites = frozenset(_table(_SITES).values())

    def stems(self, text: str) -> list[str]:
        if not text.isascii():
            text = "".join(
                c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
            )
        # "Non-Hodgkin" and "lymphoma-like" must share no word with what they are not.
        text = re.sub(r"\b(non|pseudo|pre)[- ]", r"\1", text.lower())
        text = text.replace("not otherwise specified", "")
        text = re.sub(r"\b(\w+)[- ](?:like|free)\b|\b(\w+)-negative\b", r"non\1\2", text)
        found = words(text)
        # In "type A" the letter is no article.
        kept = [
            _stem(word)
            for before, word in zip(["", *found], found, strict=False)
            if word not in _FILLERS or (word == "a" and before in _LETTERED)
        ]
        return [
            self._equals.get(stem, stem) for stem in kept if stem not in _FILLERS or stem == "a"
        ]


def _stem(word: str) -> str:
    if len(word) < 5:
        return word
    for british, american in _BRITISH:
        word = word.replace(british, american)
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word if word.endswith(("ss", "is", "us")) else word.removesuffix("s")


def _table(rows: str) -> dict[str, str]:
    groups = [[_stem(word) for word in row.split()] for row in re.split(r"[|\n]", rows)]
    return {word: group[0] for group in groups for word in group}
