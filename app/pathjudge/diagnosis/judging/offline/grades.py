"""Take the grade out of a diagnosis, so that the disease and its grade are compared apart."""

import re

_NUMBERS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
_STEPS = {
    "low": ("low", "well", "mild"),
    "middle": ("intermediate", "moderate", "moderately"),
    "high": ("high", "poorly", "severe"),
}
_PATTERNS = {
    "gleason": r"\b(?:gleason (?:score |grade |pattern )?(?:\d+ ?\(?)??)?"
    r"([3-5] ?\+ ?[3-5])(?: ?= ?\d+)?",
    "sum": r"\bgleason (?:score )?(\d+)\b",
    "step": r"\b(low|intermediate|high)[- ]grade\b|\b(well|moderately|poorly)[- ]differentiated\b"
    r"|\b(mild|moderate|severe)\b(?=.{0,400}(?:dysplasia|atypia))",
    "number": r"\b(?:(?:cns|who|figo|isup|nottingham|fuhrman|fnclcc|nuclear|histologic(?:al)?)"
    r"[ /]){0,12}+(?:grade (?:group )?|g(?=\d))([1-4]|iv|i{1,3})[ab]?\b(?: ?(?:/|of) ?[34]\b)?",
}


def without_grade(diagnosis: str) -> tuple[str, dict[str, str]]:
    """The rest of a lower-case diagnosis, and its grade on each scale that it uses."""
    grades = {}
    for scale, pattern in _PATTERNS.items():
        if match := re.search(pattern, diagnosis):
            value = match[match.lastindex or 0].replace(" ", "")
            steps = (step for step, words in _STEPS.items() if value in words)
            grades[scale] = next(steps, _NUMBERS.get(value, value))
            diagnosis = re.sub(pattern, " ", diagnosis)
    if "gleason" in grades:
        grades["sum"] = str(sum(map(int, grades["gleason"].split("+"))))
    return diagnosis, grades


def grades_agree(first: dict[str, str], second: dict[str, str]) -> bool:
    if shared := first.keys() & second.keys():
        return all(first[scale] == second[scale] for scale in shared)
    # Grades 1 to 3 are commonly also given as well, moderately and poorly differentiated.
    either = first | second
    return (either.get("number", ""), either.get("step", "")) in zip("123", _STEPS, strict=True)
