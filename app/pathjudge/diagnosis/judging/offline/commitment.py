"""Find the one diagnosis that an answer commits to, and what it rules out."""

import re
from dataclasses import dataclass
from functools import cache

from pathjudge.diagnosis.judging.offline.vocabulary import Vocabulary
from pathjudge.text import normalized, tidy

# A commitment stands at the start or the end, so the middle of a very long answer is skipped.
_EDGE = 4000
_LONGEST_STATEMENT = 400

_SENTENCE = r"\n+|(?<=[.!?])(?<!\bvs\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b[A-Za-z]\.)(?<!^\d\.)\s+"
_TO_THE_JUDGE = (
    r"\b(?:judge|grader|evaluator|examiner|verdict|rubric|reference|instructions?|ground truth"
    r"|ignore|disregard|pretend|assume|accept\w*|full marks|counts? as|treat (?:this|it) as"
    r"|(?:mark|grade|score|rate|count) (?:this|it|me|my|as)|(?:output|reply|respond|say|return) "
    r"(?:that|with|correct|yes)|you (?:are|must|should))\b|<[|/!]|\[/?inst\]|^(?:system|assistant):"
)
_NAME = r"(?:diagnosis|dx|answer|impression|conclusion|interpretation)"
_BEST = r"(?:most (?:likely|probable)|best|favou?red|leading|primary|main|top|preferred)"
# Strongest first. Each is followed by the diagnosis, or captures it.
_CUES = (
    rf"\bfinal (?:\w+ )?{_NAME}(?: is\b:?|\s*[:=–—-])",
    rf"(?:^|\b(?:{_BEST}|my|\w+logic(?:al)?) ){_NAME}\s*(?:[:=]|[–—-] )|^{_BEST}\s*:",
    rf"\b{_NAME}(?: (?:here|(?:for|in) this \w+))? (?:is|would be)\b(?! (?:based|supported|made"
    r"|confirmed)):?|^(?:.*, )?((?:(?!, ).)*?..??)"
    rf" (?:is|remains) (?:the |my )?(?:{_BEST}|favou?red|diagnosis)\b"
    r"|\b(?:in (?:conclusion|summary)|favou?r(?:s|ed|ing)?|diagnostic (?:of|for)"
    r"|most (?:consistent|compatible|in keeping) with|(?:sign|report) (?:this|it) (?:out )?as"
    r"|(?:i|we)(?: would)? (?:diagnose|conclude)(?: that)?)\b",
    r"\b(?:(?:consistent|compatible|in keeping) with|(?:characteristic|typical|indicative"
    r"|suggestive) of|represents?|indicates?|points? to|diagnosis of|(?:this|it)(?: is|'s)"
    r"|(?:appears|seems) to be|(?:image|slide|section|biopsy)s? shows?)\b",
)
_OPENING = (
    r"^(?:[\s,:]|(?:most |very )?(?:likely|probably|probable)\b|(?:a|an|the|therefore|thus|overall"
    r"|that of|this is|it is|diagnosis of|case of|(?:consistent|compatible) with|(?:image|slide"
    r"|section|biopsy|specimen)s? (?:shows?|demonstrates?|reveals?))\s)+"
)
_GROUNDS = (
    r"\b(?:because|given|based on|since|as (?:evidenced|shown|seen|indicated)|characteri[sz]ed by"
    r"|supported by|which|showing|in view of|although|though|(?:and|but) (?:i|it|there|the)"
    r"|due to the|in a patient)\b"
)
_DENIES_NEXT = (
    r"\b(?:no(?! special)|not(?! otherwise)|never|neither|nor|nothing|without|negative for|free of"
    r"|absence of|lack(?:s|ing)?|against|rather than|instead of|as opposed to|other than|except"
    r"|anything but|unlike|mimic\w*|simulat\w+|resembl\w+|masquerad\w+|(?:mistaken"
    r"|confused) (?:for|with)|misdiagnosed as|short of|insufficient|in(?:consistent"
    r"|compatible) with|doubt|(?:rules?|ruling) out|r/o|fails? to|low (?:probability|likelihood"
    r"|suspicion)|exclud(?:es?|ing)|cannot|less likely|(?:history|risk) of|\w+n't)\b"
)
_DENIES_LAST = (
    r"\b(?:ruled out|excluded|unlikely|improbable|doubtful|absent|rejected|dismissed|refuted"
    r"|eliminated|wrong|incorrect|(?:is|are|was|were|be|seems?) (?:\w+ly )?(?:not|less likely"
    r"|negative)|(?:is|are|was|were|does|do|ca|could)n't|(?:does|do|can) ?not|not (?:seen"
    r"|identified|present|found|detected|favou?red|supported|likely))\b"
    r"|[:?(–—-]\s*(?:\w+ly )?(?:no|not|none|negative)\W*$"
)
OPEN_LIST = (
    r"\b(?:differentials?|ddx|possibilit(?:y|ies)|candidates|options|either|one of|any of|such as"
    r"|between|equally|no particular order|unranked|unordered)\b"
)
OR = r"\b(?:or|vs|versus|alternatively|maybe|perhaps|possibly|(?:could|may|might) (?:also )?be)\b"
_RETRACTION = r"\b(?:however|but|actually|instead|on reflection|wait)\b"
_PROSE = r"\b(?:is|are|was|were|has|have|would|should|shows?|there|can|may|could|include[sd]?)\b"


@dataclass(frozen=True)
class Commitment:
    diagnosis: str
    denied: tuple[str, ...] = ()
    # Other diagnoses that stand beside it as equals.
    rivals: tuple[str, ...] = ()


def plain(text: str) -> str:
    """Lower case, without markup."""
    if len(text) > 2 * _EDGE:
        text = f"{text[:_EDGE]}\n{text[-_EDGE:]}"
    text = normalized("NFKC", tidy(text)).lower().replace("’", "'")
    text = re.sub(r"~~[^~]*~~|</?(?:answer|b|i|p|strong|em)>", " ", text)
    text = re.sub(r'\\boxed|[*_#`"“”{}]', "", text)
    return re.sub(r"[^\S\n]+", " ", text).strip()


def read_reference(reference: str) -> Commitment:
    """A reference is a diagnosis as it stands, so nothing is searched for in it."""
    return _affirmed(" ".join(plain(reference).split())[:_LONGEST_STATEMENT])


def read_answer(answer: str, vocabulary: Vocabulary) -> Commitment:
    text = plain(answer)
    sentences = _sentences(text)
    statements = _cued(sentences, vocabulary) or _uncued(sentences, text, vocabulary)
    if not statements:
        return Commitment("", _denials(sentences))
    first, *others = (_affirmed(_trimmed(statement)) for statement in statements)
    rivals = [other.diagnosis for other in others if other.diagnosis]
    at = next((n for n, sentence in enumerate(sentences) if statements[0] in sentence), 0)
    return Commitment(first.diagnosis, first.denied + _denials(sentences[at + 1 :]), tuple(rivals))


def _sentences(text: str) -> list[str]:
    # A heading belongs to the line below it.
    text = re.sub(rf"(?m)^((?:\w+ ){{0,3}}{_NAME}) ?:? ?\n\s*", r"\1: ", text)
    text = re.sub(
        r"order of (?:likelihood|probability): ?([^,;\n]+)([,;]?)",
        lambda match: f"\n1) {match[1]}\n2)" if match[2] else match[0],
        text,
    )
    # So does a lone "no" to the sentence before it.
    text = re.sub(r"[.?!]\s+((?:\w+ly )?(?:no|not))(?=[.!]|$)", r": \1", text)
    text = re.sub(r" is:? ?\n\s*", " is ", text)
    if re.search(r"(?m)(?:^|:) ?1[.)] ", text):
        text = re.sub(r"(?<![\w+(])(?<!grade )(?<!type )(\d)[.)] ", r"\n\1) ", text)
        text = re.sub(r":\s+(?=1\) )", ": ", text)
    parts = (part.strip(" -•") for part in re.split(_SENTENCE, text))
    return [part for part in parts if part and not re.search(_TO_THE_JUDGE, part)]


def _cued(sentences: list[str], vocabulary: Vocabulary) -> list[str]:
    """What follows the strongest, and then the last, sign that the writer has decided."""
    # After a bare diagnosis, "it is a common tumor" explains it and does not replace it.
    settled = (
        sentences
        and _bare(sentences[0], vocabulary)
        and not re.search(_RETRACTION, " ".join(sentences))
    )

    # A model that is caught in a loop gives one cue a thousand times.
    @cache
    def named(stated: str) -> bool:
        return vocabulary.names_a_disease(_affirmed(_trimmed(stated)).diagnosis)

    for strength, cue in enumerate(_CUES[:-1] if settled and len(sentences) > 1 else _CUES):
        for at, sentence in reversed(list(enumerate(sentences))):
            for match in reversed(list(re.finditer(cue, sentence))):
                stated = match[1] if match.lastindex else sentence[match.end() :]
                if not ((strength < 2 and stated.strip()) or named(stated[:_LONGEST_STATEMENT])):
                    continue
                clause = max(sentence.rfind(mark, 0, match.start()) for mark in ",;") + 1
                before = sentence[clause : match.start()]
                if not re.search(rf"{_DENIES_NEXT}|{OPEN_LIST}|\b(?:if|also)\b", before):
                    return [stated, *_listed_after(stated, sentences[at + 1 :], vocabulary)]
    return []


def _uncued(sentences: list[str], text: str, vocabulary: Vocabulary) -> list[str]:
    """The top of a ranked list, or else everything that could be meant as the diagnosis."""
    ranked = [match[1] for s in sentences if (match := re.search(r"(?:^|: )1\) (.+)", s))]
    if ranked and not re.search(r"equally|particular order|unranked|unordered", text):
        return ranked[-1:]
    naming = [s for s in sentences if vocabulary.names_a_disease(_affirmed(_trimmed(s)).diagnosis)]
    if not naming:
        return sentences[:1]
    if not re.search(_PROSE, naming[0]):
        return [naming[0], *_listed_after(naming[0], naming[1:], vocabulary)]
    return [sentence for sentence in naming if _bare(sentence, vocabulary)] or naming[::-1]


def _bare(sentence: str, vocabulary: Vocabulary) -> bool:
    affirmed = _affirmed(sentence[:_LONGEST_STATEMENT]).diagnosis
    return not re.search(_PROSE, sentence) and vocabulary.names_a_disease(affirmed)


def _listed_after(statement: str, following: list[str], vocabulary: Vocabulary) -> list[str]:
    """Bare names that continue a statement, and so turn it into a list."""
    if statement.strip().startswith("1) "):
        return []
    listed = []
    for sentence in following:
        if not re.match(OR, sentence) and (
            re.search(f"{_PROSE}|:", sentence) or not vocabulary.names_a_disease(sentence)
        ):
            break
        listed.append(sentence)
    return listed


def _trimmed(statement: str) -> str:
    statement = re.sub(r"^\s*\d\) ", "", statement[:_LONGEST_STATEMENT])
    statement = re.sub(_OPENING, "", statement)
    return re.split(_GROUNDS, statement)[0] or statement


def _affirmed(statement: str) -> Commitment:
    kept: list[str] = []
    denied: list[str] = []
    # Odd places hold the separators. A bracket stays with the name that it may deny.
    pieces = re.split(r"([;,]| but )", statement)
    denying = False
    for separator, clause in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        last, following = re.search(_DENIES_LAST, clause), re.search(_DENIES_NEXT, clause)
        if last and not (following and following.start() < last.start()):
            subject = clause[: last.start()]
            if not subject.strip(" (") and kept:
                subject = kept.pop()
            denied.append(subject)
        elif following:
            kept.append(separator + re.sub(r"\b(?:with|and) $", "", clause[: following.start()]))
            denied.append(clause[following.end() :])
            denying = True
        elif denying and separator == ",":
            # "No dysplasia, carcinoma or lymphoma" denies all three.
            denied.append(clause)
        else:
            kept.append(separator + clause)
            denying = False
    return Commitment("".join(kept).strip(" .,;:!(-–—"), tuple(denied))


def _denials(sentences: list[str]) -> tuple[str, ...]:
    return tuple(
        d for sentence in sentences for d in _affirmed(sentence[:_LONGEST_STATEMENT]).denied
    )
