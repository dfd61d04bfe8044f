"""Turn a file's bytes into text, or say that its encoding cannot be told.

Statistical detectors mostly guess wrong on an English table with a few accented words. So each
legacy code page is first held to what text in it looks like, and a detector only weighs in
between the readings that are left.
"""

import codecs
import re
from collections.abc import Callable
from functools import partial

from pathjudge.errors import InputError, Problem
from pathjudge.text import shorten

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_WESTERN = ["àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ"]
_CENTRAL = ["ąćęłńóśźżé", "áäčďéěíĺľňóôŕřšťúůýžü", "áéíóöőúüű", "ăâîşţé", "čćđšžé"]
_SIGNS = "\u00a0\u00ad€…‘’“”„•–—™¡£§©ª«®°±²³´µ·º»¼½¾¿×÷№"
_SIGNS_INSIDE_WORDS = "\u00a0\u00ad…‘’“”–—´µ·×"
_FOREIGN_WORD = re.compile(r"(?<![A-Za-z])[A-Za-z]*[^\x00-\x7f][^\x00-\x40\x5b-\x60\x7b-\x7f]*")
_LETTERS = re.compile(r"[^\W\d_µªº²³¼½¾]+")
_ENOUGH_BYTES_TO_DETECT = 24


def decode(data: bytes, file: str, encoding: str | None = None) -> tuple[str, Problem | None]:
    """The text, and a warning if its encoding had to be inferred."""
    known = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    known = known or _unmarked_utf16(data)
    # One option serves several files, and text in a code page is hardly ever valid UTF-8.
    if not known and encoding and not _is_utf8(data):
        known = encoding
    try:
        return data.decode(known or "utf-8"), None
    except LookupError:
        raise InputError(f"There is no text encoding called {encoding!r}.") from None
    except UnicodeError as error:
        start = error.start if isinstance(error, UnicodeDecodeError) else 0
        line = data.count(b"\n", 0, start) + 1
        if known:
            raise InputError(Problem(f"this is not valid {known} text", file, line)) from None
    readings = _plausible_readings(data)
    chosen = _choose(data, readings)
    advice = "Save it as “CSV UTF-8”, or name the encoding with --encoding"
    if chosen is None:
        options = " or ".join(f"{_sample(text)} ({name})" for name, text in readings.items())
        doubt = f"could read {options}" if options else "is in no encoding that can be recognised"
        raise InputError(Problem(f"the file is not UTF-8, and {doubt}. {advice}.", file, line))
    text = readings[chosen]
    message = f"not UTF-8; read as {chosen}, which gives {_sample(text)}. Wrong? {advice}."
    return text, Problem(message, file)


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _unmarked_utf16(data: bytes) -> str | None:
    head = data[:400]
    for name, high, low in (
        ("utf-16-le", head[1::2], head[::2]),
        ("utf-16-be", head[::2], head[1::2]),
    ):
        if high.count(0) > len(high) / 2 and low.count(0) < len(low) / 10:
            return name
    return None


def _plausible_readings(data: bytes) -> dict[str, str]:
    pages: dict[str, Callable[[list[str]], bool]] = {
        "cp1252": partial(_is_latin, _WESTERN),
        "cp1250": partial(_is_latin, _CENTRAL),
        "cp1254": partial(_is_latin, ["âçğıîöşûüéİ"]),
        "cp1257": partial(_is_latin, ["ąčęėįšųūž", "āčēģīķļņšūž"]),
        "mac-roman": partial(_is_latin, _WESTERN),
        "cp850": partial(_is_latin, _WESTERN),
        "cp1251": partial(_is_script, "[а-яёіїєґ]+"),
        "cp1253": partial(_is_script, "[ά-ώΐ]+"),
        "cp1255": partial(_is_script, "[א-ת]+"),
        "cp1256": partial(_is_script, "[\u0621-\u06d2]+"),
        "cp949": partial(_is_everyday, "cp949", [(0xA1, 0xA3), (0xA7, 0xA7), (0xB0, 0xC8)], 0xA1),
        "gb18030": partial(_is_everyday, "gb18030", [(0xA1, 0xA3), (0xB0, 0xF7)], 0xA1),
        "cp932": partial(_is_everyday, "cp932", [(0x81, 0x83), (0x87, 0x9F), (0xE0, 0xE1)], 0x40),
        "cp950": partial(_is_everyday, "cp950", [(0xA1, 0xC6)], 0x40),
    }
    readings: dict[str, str] = {}
    for name, is_plausible in pages.items():
        try:
            text = data.decode(name)
        except UnicodeDecodeError:
            continue
        if text not in readings.values() and is_plausible(_foreign_words(text)):
            readings[name] = text
    return readings


def _choose(data: bytes, readings: dict[str, str]) -> str | None:
    if len(readings) < 2:
        return next(iter(readings), None)
    import chardet

    # English around the foreign words drowns them, so the detector sees those alone.
    foreign = b" ".join(
        re.findall(rb"(?<![A-Za-z])[A-Za-z]*[\x80-\xff][\x40-\xff]*", data[:1_000_000])
    )
    guess = chardet.detect(foreign)["encoding"] or "ascii"
    guessed = data.decode(guess, "replace")
    detected = next((name for name, text in readings.items() if text == guessed), None)
    if "cp1252" in readings:
        return None if detected in ("cp1250", "cp1254", "cp1257") else "cp1252"
    distinct = set(foreign.split())
    enough = sum(byte > 127 for word in distinct for byte in word) >= _ENOUGH_BYTES_TO_DETECT
    return detected if enough else None


def _foreign_words(text: str) -> list[str]:
    return list(dict.fromkeys(_FOREIGN_WORD.findall(text[:2_000_000])))


def _sample(text: str) -> str:
    return f"“{shorten(' '.join(_foreign_words(text)[:3]), 40)}”"


def _letter_runs(found: list[str]) -> list[str] | None:
    """The words with foreign letters, or None if signs or capitals stand as no one types them."""
    runs = []
    for word in found:
        signs = _LETTERS.sub("", word)
        inner = "".join(_LETTERS.split(word)[1:-1])
        if set(signs) - set(_SIGNS) or set(inner) - set(_SIGNS_INSIDE_WORDS):
            return None
        runs += [run for run in _LETTERS.findall(word) if not run.isascii()]
    for run in runs:
        stray_capital = any(letter.isupper() and not letter.isascii() for letter in run[1:])
        if stray_capital and not run.replace("ß", "").isupper():
            return None
    return runs


def _is_latin(alphabets: list[str], found: list[str]) -> bool:
    runs = _letter_runs(found)
    if runs is None or any(re.search(r"[^\x00-\x7f]{5}|^[^\x00-\x7f]{3,}$", run) for run in runs):
        return False
    for word in (word.strip(_SIGNS_INSIDE_WORDS) for word in found):
        if (
            len(word) > 1
            and not re.search("[A-Za-z]", word)
            and not (word.isalpha() and word.islower())
        ):
            return False
    letters = {letter for run in runs for letter in run if not letter.isascii()}
    return any(letters <= set(alphabet + alphabet.upper()) for alphabet in alphabets)


def _is_script(pattern: str, found: list[str]) -> bool:
    runs = _letter_runs(found) or []
    return bool(runs) and all(re.fullmatch(pattern, run.lower()) for run in runs)


def _is_everyday(page: str, leads: list[tuple[int, int]], trail: int, found: list[str]) -> bool:
    """Whether nearly all characters lie in the part of an East Asian page that is in daily use."""
    codes = [letter.encode(page) for word in found for letter in word if not letter.isascii()]
    everyday = sum(
        len(code) == 2 and code[1] >= trail and any(low <= code[0] <= high for low, high in leads)
        for code in codes
    )
    # One such character between Latin letters is an accent of another page.
    embedded = any(
        re.search(r"[a-z][^\x00-\x7f](?![^\x00-\x7f])|[^\x00-\x7f][a-z]{2}", w) for w in found
    )
    return everyday >= 0.95 * len(codes) and not (embedded and len(codes) < 3 * len(found))
