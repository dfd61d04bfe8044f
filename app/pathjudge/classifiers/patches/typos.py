"""Seeded typos in the names of classes."""

import random
from string import ascii_lowercase


def misspelt(name: str, kind: str, count: int, seed: int) -> str:
    """Only letters change, each at most once, so a grade keeps its number."""
    rng, letters = random.Random(f"{seed} {kind} {name}"), list(name)
    free = [at for at, letter in enumerate(name) if letter.isalpha()]
    for _ in range(count):
        places = free
        if kind == "swap":
            unused = set(free)
            places = [
                at for at in free if at + 1 in unused and name[at].lower() != name[at + 1].lower()
            ]
        if not places or (kind == "remove" and len(free) == 1):
            break
        free.remove(at := places[_below(len(places), rng)])
        if kind == "swap":
            free.remove(at + 1)
            letters[at : at + 2] = name[at + 1], name[at]
        elif kind == "replace":
            others = ascii_lowercase.replace(name[at].lower(), "")
            letters[at] = others[_below(len(others), rng)]
        else:
            letters[at] = ""
    return "".join(letters)


def _below(count: int, rng: random.Random) -> int:
    # Of its methods, Python promises only random() to stay the same from release to release.
    return int(rng.random() * count)
