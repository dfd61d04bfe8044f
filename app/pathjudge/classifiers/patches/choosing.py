"""A generative model as a classifier: it is made to choose among the captions."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pathjudge.classifiers.patches.alterations import UNALTERED, Alteration
from pathjudge.classifiers.patches.cache import missing
from pathjudge.classifiers.patches.captions import Captions
from pathjudge.classifiers.patches.study import PatchStudy
from pathjudge.classifiers.task import Classifier, Predictions, Variant
from pathjudge.images.prepare import as_jpeg
from pathjudge.inference.calls import CallError, EndpointError, ModelClient, Reply, Schema
from pathjudge.inference.clients import connect
from pathjudge.inference.local import Site
from pathjudge.inference.markers import unfenced
from pathjudge.inference.model import Model
from pathjudge.inference.replies import Ending, ending, read_reply
from pathjudge.stats.classification import NO_CLASS
from pathjudge.text import answer_key, digest, shorten

PROMPT = (
    "Which one of these captions fits this histology image best?\n\n{captions}\n\n"
    'Reply with only a JSON object: {{"choice": "THE CAPTION, COPIED EXACTLY"}}'
)


async def choose(study: PatchStudy, model: Model) -> Classifier:
    """Every wording and every test costs a call for each patch."""
    async with connect(model, Site()) as client:
        asking, variants = _Asking(study, model, client), []
        main, _ = await asking.every_patch("patches", study.captions)
        wordings = study.captions.wordings() if study.plan.all_wordings else []
        for at, wording in enumerate(wordings if len(wordings) > 1 else ()):
            said = (await asking.every_patch(wording.title, study.captions, at))[0] if at else main
            variants.append(Variant("wording", wording.title, said))
        for change in study.plan.changes:
            if change.target != "gradient":
                captions, altered = study.captions_under(change), study.alterations[change]
                said, count = await asking.every_patch(change.title, captions, 0, altered)
                variants.append(study.variant(change, said, count))
    shown = {"name", "base_url", "revision", "temperature", "top_p", "seed", "extra"}
    settings = model.model_dump(include=shown) | {"max_tokens": model.token_limit}
    settings["prompt"] = PROMPT.format(captions="…")
    settings |= {"served_by": sorted(asking.served_by), "reused_replies": asking.reused}
    settings["filtered_replies"] = asking.filtered or None
    settings |= dict.fromkeys(model.settings_not_taken)
    stated = {name: value for name, value in settings.items() if value not in (None, {})}
    return Classifier(model.reported_name, main, variants, stated)


class _Choice(NamedTuple):
    """As the cache holds it."""

    chosen: int
    is_unchanged: bool
    served_by: str | None
    ending: int = Ending.UNSTATED


class _Asking:
    def __init__(self, study: PatchStudy, model: Model, client: ModelClient) -> None:
        self._study, self._model, self._client = study, model, client
        self.served_by: set[str] = set()
        self.reused = self.filtered = 0
        self._given_up: str | None = None

    async def every_patch(
        self, title: str, captions: Captions, wording: int = 0, alteration: Alteration = UNALTERED
    ) -> tuple[Predictions, int]:
        """With the number of patches that the alteration left unchanged."""
        study, keys, seed = self._study, self._study.digests, self._study.plan.seed
        options = captions.wordings()[wording].captions
        shelf = digest("choices", self._model.fingerprint, PROMPT, options, seed, alteration.key)
        # A model that is not held to the list may put a typo right.
        spelt = study.captions.wordings()[wording].captions
        names = [
            [text, *a, *b]
            for text, a, b in zip(spelt, captions.names, study.captions.names, strict=True)
        ]

        def cached(key: str) -> _Choice | None:
            found = json.loads(study.cache.get(shelf, key) or "null")
            # Without its ending, a missing choice may have been the server's failure.
            return _Choice(*found) if found and (found[0] != NO_CLASS or found[3:]) else None

        new, causes = missing(keys, cached), dict[str, str]()
        self.reused += len(set(keys)) - len(new)
        done = len(keys) - len(new)

        async def work(places: Iterator[int]) -> None:
            nonlocal done
            for at in places:
                try:
                    found = await self._ask(at, options, names, alteration)
                    study.cache.put(shelf, {keys[at]: json.dumps(found).encode()})
                except EndpointError as error:
                    causes[keys[at]] = self._given_up = str(error)
                except CallError as error:
                    causes[keys[at]] = str(error)
                done += 1
                if not self._given_up:
                    study.count({f"{self._model.reported_name}: {title}": (done, len(keys))})

        places = iter(new)
        await asyncio.gather(*(work(places) for _ in range(self._model.concurrency)))
        classes, failures, unchanged = np.full(len(keys), NO_CLASS), {}, 0
        for at, key in enumerate(keys):
            if (choice := cached(key)) is None:
                failures[at] = causes[key]
                continue
            classes[at] = choice.chosen
            unchanged += choice.is_unchanged
            self.filtered += choice.ending == Ending.FILTERED
            self.served_by.update(filter(None, [choice.served_by]))
        return Predictions(classes, None, failures), unchanged

    async def _ask(
        self,
        at: int,
        options: Sequence[str],
        names: Sequence[Sequence[str]],
        alteration: Alteration,
    ) -> _Choice:
        if self._given_up:
            raise EndpointError(self._given_up)
        seed, key = self._study.plan.seed, self._study.digests[at]

        def picture() -> tuple[bytes, bool]:
            image, is_unchanged = self._study.image(at, alteration)
            return as_jpeg(image), is_unchanged

        jpeg, is_unchanged = await asyncio.to_thread(picture)
        # Models favour places in a list. A patch keeps its order in every test, for the pairing.
        order = sorted(range(len(options)), key=lambda n: digest(seed, key, n))
        text = PROMPT.format(
            captions="\n".join(json.dumps(options[n], ensure_ascii=False) for n in order)
        )
        reply = await self._client.complete([jpeg, text], _schema(options))
        chosen = read_choice(reply, options, names)
        return _Choice(chosen, is_unchanged, reply.served_by, ending(reply.finish_reason))


def _schema(options: Sequence[str]) -> Schema:
    """The same for every patch, so that a server compiles it once."""
    return {
        "type": "object",
        "properties": {"choice": {"type": "string", "enum": list(dict.fromkeys(options))}},
        "required": ["choice"],
        "additionalProperties": False,
    }


def read_choice(reply: Reply, options: Sequence[str], names: Sequence[Sequence[str]]) -> int:
    """A whole caption or a class's name, and never a part of a text. A refusal is ``NO_CLASS``."""
    reading = read_reply(reply)
    if reading.failure:
        raise CallError(reading.failure)
    if not (text := unfenced(reading.text or "")):
        return NO_CLASS
    try:
        found = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        found = text
    found = found.get("choice") if isinstance(found, dict) else found
    is_cut = ending(reply.finish_reason) is Ending.CUT_OFF
    # Bare text that was cut off may be the start of another caption.
    if isinstance(found, str) and not (is_cut and found is text):
        for texts in [[option] for option in options], names:
            fitting = [
                n for n, each in enumerate(texts) if answer_key(found) in map(answer_key, each)
            ]
            # Typos can make two captions one. Such a tie goes to the earlier class.
            if fitting:
                return fitting[0]
    if is_cut:
        raise CallError("the reply was cut off before a choice; raise --max-tokens")
    raise CallError(f"the reply is not one of the captions, as in {shorten(text, 80)!r}")
