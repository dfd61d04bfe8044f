"""A user's Python function as a model or a judge: finding it, and calling it."""

import asyncio
import importlib
import inspect
import sys
import traceback
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from pathjudge.inference.calls import CallError
from pathjudge.text import digest, shorten, storable

Function = Callable[..., Any]

AUTOMATIC = "auto-"
# Kept as first seen, because a file that is edited later is not the code that runs.
_REVISIONS: WeakKeyDictionary[Function, str] = WeakKeyDictionary()


def find_function(source: str, folder: Path) -> Function:
    """Import ``MODULE:FUNCTION``, looking in ``folder`` first. Raises ValueError."""
    module, _, name = source.partition(":")
    if not (module and name) or module.endswith(".py") or "/" in module:
        raise ValueError("write py:MODULE:FUNCTION, as in py:my_lab:answer for my_lab.py")
    # It stays, as a function may import its neighbours when it is called.
    if (place := str(folder.resolve())) not in sys.path:
        sys.path.insert(0, place)
    importlib.invalidate_caches()
    try:
        imported = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot be imported from {place}: {_described(error)}") from None
    function: Function = _member(imported, name)
    if not callable(function):
        raise ValueError(f"{getattr(imported, '__file__', None) or module} has no function {name}")
    return function


def function_name(function: Function) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__.rpartition('<locals>.')[2]}"


def automatic_revision(function: Function, source: str) -> str:
    """A digest of its module's file. If its name does not find it there, as with a closure or in
    a notebook, the file does not tell what it is, and each object has a revision of its own."""
    module, _, name = source.partition(":")
    imported, mark = sys.modules.get(module), uuid.uuid4().hex
    if imported and module != "__main__" and _member(imported, name) == function:
        with suppress(OSError, TypeError):
            mark = digest(Path(inspect.getfile(imported)).read_bytes().hex())
    with suppress(TypeError):
        mark = _REVISIONS.setdefault(function, mark)
    return AUTOMATIC + mark[:12]


def call_function(function: Function, arguments: Sequence[object], named: dict[str, object]) -> str:
    """Raises CallError, whatever goes wrong in the function."""
    try:
        result = function(*arguments, **named)
        result = asyncio.run(result) if inspect.iscoroutine(result) else result
    except BaseException as error:
        raise CallError(f"the function raised {_described(error)}") from None
    if not isinstance(result, str):
        raise CallError(f"the function returned {type(result).__name__}, not str")
    return storable(result)


def _member(module: object, name: str) -> Any:
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)


def _described(error: BaseException) -> str:
    """With the last line that it passed in the function's own file."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = (__file__, importlib.__file__, str(Path(asyncio.__file__).parent), "<")
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    own = [frame for frame in theirs if frame.filename == theirs[0].filename]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return storable(shorten(f"{type(error).__name__}: {error}".removesuffix(": "), 300)) + place
