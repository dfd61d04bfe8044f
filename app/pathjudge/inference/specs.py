"""From what a user wrote to a model or judge."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pathjudge.errors import InputError
from pathjudge.inference import functions
from pathjudge.inference.model import Model, ModelKind, kind_of
from pathjudge.settings import validated


def parse_model(spec: str) -> dict[str, Any]:
    """The settings that ``NAME@BASE_URL``, or a name with its kind's prefix, states."""
    name, *url = re.split("@(?=https?://)", spec.strip(), maxsplit=1)
    if name and url:
        return {"name": name, "base_url": url[0]}
    if kind_of(spec) is not ModelKind.SERVED:
        return {"name": spec}
    # The text is not repeated in full: it may hold a password.
    raise InputError(
        f"{re.split('[@:]', spec)[0]!r} is not a model. Write NAME@BASE_URL, "
        "as in medgemma@http://gpu:8000/v1, hf:REPO_OR_FOLDER or py:MODULE:FUNCTION."
    )


def build_model(settings: Mapping[str, Any], *, folder: Path, file: str | None = None) -> Model:
    """Validate a user's settings, whose ``name`` may be a function itself.

    A relative ``hf:`` folder and a ``py:`` module are looked for in ``folder``.
    """
    function = settings["name"] if callable(settings.get("name")) else None
    if function is not None:
        called = functions.function_name(function, settings.get("label"))
        settings = {**settings, "name": ModelKind.FUNCTION + called}
    name = str(settings.get("name", "a model"))
    if kind_of(name) is ModelKind.WEIGHTS and (source := name.removeprefix(ModelKind.WEIGHTS)):
        path = folder / Path(source).expanduser()
        if path.is_dir() or source.startswith((".", "~")):
            settings = {**settings, "name": f"{ModelKind.WEIGHTS}{path.resolve()}"}
    model = validated(Model, settings, file, name)
    if model.kind is not ModelKind.FUNCTION:
        return model
    try:
        function = functions.find_function(model.source, folder) if function is None else function
    except ValueError as error:
        raise InputError(f"{name}: {error}", file) from None
    # Few functions are written to be called from several threads at once.
    changes: dict[str, object] = {} if "concurrency" in settings else {"concurrency": 1}
    # An earlier report may serve as the config, and the code may have changed since.
    if not model.revision or model.revision.startswith(functions.AUTOMATIC):
        changes["revision"] = functions.automatic_revision(function, model.source)
    return model.model_copy(update=changes).with_function(function)
