"""Disease names and their relations, from the Mondo ontology (Monarch Initiative, CC BY 4.0)."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import zstandard

from pathjudge.diagnosis.judging.offline.stems import Stemmer

RELEASE = "2026-05-05"

Concepts = frozenset[str]

_CANCER, _BENIGN, _NEOPLASM = "MONDO:0004992", "MONDO:0005165", "MONDO:0005070"
# Characteristics such as "grade 1", and diseases of animals.
_NO_DIAGNOSES = frozenset({"MONDO:0021125", "MONDO:0005583"})
_LONGEST_NAME = 8
# A class with more members than this, such as "skin disorder", is no diagnosis.
_BROAD = 400
# One with this many, such as "glioma", is a family that may be benign or malignant.
_FAMILY = 50
_DISEASE_WORD = re.compile(r".{2,}(?:oma|itis|osis|iasis|plasia|pathy|emia)|tumor|cancer|disease")
# These end like diseases, but describe a slide.
_DESCRIPTIVE = re.compile(
    r"(?:dia|pro)gnosis|stroma|mitosis|necrosis|apoptosis|pyknosis|fibrosis|sclerosis|desmoplasia"
    r"|acanthosis|(?:hyper|para|dys)keratosis|spongiosis|inflammation"
)


class Vocabulary:
    def __init__(
        self, terms: Mapping[str, Mapping[str, Any]], synonyms: Iterable[Sequence[str]] = ()
    ) -> None:
        """``terms`` maps an id to its label, synonyms, description, and ancestors with their
        distances. Each group of ``synonyms`` is further names for one disease.
        """
        self._stemmer = Stemmer()
        self.sites = self._stemmer.sites
        self._terms = {
            id: term
            for id, term in terms.items()
            if not term.get("deprecated") and _NO_DIAGNOSES.isdisjoint(term["ancestors"])
        }
        self._members = Counter(a for term in self._terms.values() for a in term["ancestors"])
        self._by_name: dict[frozenset[str], set[str]] = {}
        for id in self._terms:
            for name in self.names(id):
                if key := frozenset(self.stems(name)):
                    self._by_name.setdefault(key, set()).add(id)
        for group in synonyms:
            self._equate(group)
        self.concepts = self._terms.keys()
        self.known_words = frozenset().union(*self._by_name)

    def stems(self, text: str) -> list[str]:
        return self._stemmer.stems(text)

    def names(self, concept: str) -> list[str]:
        term = self._terms[concept]
        return [term["label"], *term.get("synonyms", ())]

    def definition(self, concept: str) -> str:
        return str(self._terms[concept].get("description", ""))

    def named(self, stems: Iterable[str]) -> Concepts:
        """The diseases that have exactly these words, in any order, as a name."""
        return frozenset(self._by_name.get(frozenset(stems), ()))

    def mentions(self, stems: Sequence[str]) -> list[Sequence[str]]:
        """The disease names in a text, from left to right, each as long as it can be."""
        found, start = [], 0
        while start < len(stems):
            for end in range(min(len(stems), start + _LONGEST_NAME), start, -1):
                span = stems[start:end]
                if len(span) == 1 and len(stems) > 1 and _DESCRIPTIVE.fullmatch(span[0]):
                    break
                # Many short words, such as "can" and "all", are also abbreviations.
                listed = self.named(span) and (len(span) > 1 or len(span[0]) > 3 or len(stems) == 1)
                if listed or (len(span) == 1 and _DISEASE_WORD.fullmatch(span[0])):
                    found.append(span)
                    break
            start = end
        return found

    def readings(self, stems: Sequence[str]) -> list[Concepts]:
        """The diseases that a diagnosis is, or is a kind of."""
        if whole := self.named(stems):
            return [whole]
        unsited = [stem for stem in stems if stem not in self.sites]
        return list(filter(None, map(self.named, (unsited, *self.mentions(stems)[:1]))))

    def names_a_disease(self, text: str) -> bool:
        """Within a sentence, a lone "tumor" or "disease" names nothing."""
        stems = self.stems(text)
        vague = (["tumor"], ["disease"]) if len(text.split()) > 3 else ()
        return any(span not in vague for span in self.mentions(stems))

    def within(self, narrow: Concepts, broad: Concepts) -> bool:
        return any(b in self._terms[n]["ancestors"] for n in narrow for b in broad)

    def too_broad(self, concepts: Concepts) -> bool:
        return any(self._members[concept] > _BROAD for concept in concepts)

    def is_family(self, concepts: Concepts) -> bool:
        return any(self._members[concept] >= _FAMILY for concept in concepts)

    def malignant(self, concepts: Concepts) -> bool | None:
        """None where Mondo says neither, or both."""
        above = self._lineage(concepts)
        return None if (_CANCER in above) == (_BENIGN in above) else _CANCER in above

    def neoplastic(self, concepts: Concepts) -> bool:
        return _NEOPLASM in self._lineage(concepts)

    def _equate(self, names: Sequence[str]) -> None:
        keys = [frozenset(self.stems(name)) for name in names]
        # Initials may stand for some other disease in Mondo, which must not be drawn in.
        spelled = [key for key, name in zip(keys, names, strict=True) if not name.isupper()]
        concepts = {concept for key in spelled for concept in self.named(key)} or {names[0]}
        for concept in concepts:
            term = self._terms.get(concept, {"label": concept, "ancestors": {}})
            self._terms[concept] = {**term, "synonyms": [*term.get("synonyms", ()), *names]}
        for key in keys:
            self._by_name[key] = concepts

    def _lineage(self, concepts: Concepts) -> set[str]:
        return {above for c in concepts for above in (c, *self._terms[c]["ancestors"])}


def load_mondo() -> Vocabulary:
    path = files("cellxgene_ontology_guide") / "data" / f"MONDO-ontology-v{RELEASE}.json.zst"
    with path.open("rb") as packed:
        terms = json.load(zstandard.ZstdDecompressor().stream_reader(packed))
    lines = files(__package__).joinpath("synonyms.txt").read_text("utf-8").splitlines()
    return Vocabulary(terms, [line.split(" | ") for line in lines])
