"""A model or judge: where it runs, and every setting that it is asked with."""

import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from pathjudge import limits
from pathjudge.errors import InputError, Problem
from pathjudge.text import checked_name, digest

IN_PROCESS = "hf:"
OFFLINE = "offline"
DEFAULT_KEY_VARIABLE = "PATHJUDGE_API_KEY"
# A provider's key goes to that provider alone.
_PROVIDER_KEYS = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
}
_NOT_EXTRA = {"model", "messages", "stream", "n", "temperature", "top_p", "seed"}
_NOT_EXTRA |= {"max_tokens", "max_completion_tokens", "response_format"}

Images = Literal["first", "all", "none"]


def _valid_name(name: str) -> str:
    try:
        return checked_name(name, "name")
    except InputError as error:
        raise ValueError(str(error)) from None


Name = Annotated[str, AfterValidator(_valid_name)]


class Model(BaseModel):
    """A model or judge with its endpoint and settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: Name = Field(
        description="The name that the server knows, or `hf:REPO_OR_FOLDER` to run in process.",
        examples=["medgemma"],
    )
    base_url: str | None = Field(
        None, max_length=2000, description="Ends in `/v1`.", examples=["http://gpu:8000/v1"]
    )
    label: Name | None = Field(None, description="What reports call it, if not `name`.")
    group: Name | None = Field(None, description="To compare groups, such as `specialised`.")
    revision: Name | None = Field(
        None, description="Which weights these are. Answers are reused only within a revision."
    )
    key_env: str | None = Field(None, description="The environment variable that holds the key.")
    key_header: str | None = Field(
        None,
        pattern=r"^[A-Za-z][A-Za-z0-9-]{0,63}$",
        description="The header for the key, such as `api-key`, if not `Authorization: Bearer`.",
    )
    temperature: float = Field(0, ge=0, le=2)
    top_p: float = Field(1, gt=0, le=1)
    seed: int | None = Field(None, ge=0, lt=2**31)
    max_tokens: int | None = Field(
        None, ge=1, le=1_000_000, description="By default 1,024, or 128 in process."
    )
    extra: dict[str, JsonValue] = Field({}, description="More fields for the request body.")
    prompt: str | None = Field(None, min_length=1, max_length=limits.TEXT_CHARACTERS)
    images: Images = Field("first", description="Which of a case's images it sees.")
    context: bool = Field(True, description="Whether it sees the clinical context.")
    split_images: bool = Field(False, description="In process: let the processor tile images.")
    concurrency: int = Field(16, ge=1, le=1024, description="Most requests at once.")
    requests_per_minute: float | None = Field(None, ge=0.01)
    timeout: float = Field(300, gt=0, le=86_400, description="Seconds that one call may take.")
    patience: float = Field(
        180, ge=0, le=86_400, description="Seconds to wait for a server that stops answering."
    )

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        url, mark, query = url.strip().partition("?")
        if re.search("[@#]", url) or (mark and not re.fullmatch(r"api-version=[\w.-]+", query)):
            raise ValueError(
                "a URL is stored and shown, so it may hold no password, and no query but "
                "api-version; put a key in an environment variable"
            )
        parts = urlsplit(url)
        if not re.fullmatch(r"https?://[!-~]+", url) or not parts.hostname or parts.port == 0:
            raise ValueError("it must look like http://HOST:PORT/v1")
        url = url.rstrip("/").removesuffix("/chat/completions")
        return f"{url}{'' if urlsplit(url).path else '/v1'}{mark}{query}"

    @field_validator("key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
            raise ValueError("give the name of an environment variable, in capitals, not the key")
        if name == "PATHJUDGE_DATABASE_URL":
            raise ValueError("that variable holds no model key")
        return name

    @field_validator("extra")
    @classmethod
    def _only_extras(cls, extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if clash := sorted(_NOT_EXTRA & set(extra)):
            raise ValueError(f"pathjudge sets {', '.join(clash)} itself")
        return extra

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.in_process == (self.base_url is not None) or self.name == IN_PROCESS:
            raise ValueError("a model is NAME with a base_url, or hf:REPO_OR_FOLDER without one")
        return self

    @property
    def in_process(self) -> bool:
        return self.name.startswith(IN_PROCESS) or self.is_offline

    @property
    def is_offline(self) -> bool:
        """Whether it is the built-in judge."""
        return self.name == OFFLINE and self.base_url is None

    @property
    def is_on_azure(self) -> bool:
        url = urlsplit(self.base_url or "")
        return bool(url.query) or (url.hostname or "").endswith((".azure.com", ".azure-api.net"))

    @property
    def source(self) -> str:
        return self.name.removeprefix(IN_PROCESS)

    @property
    def reported_name(self) -> str:
        in_folder = self.in_process and Path(self.source).is_absolute()
        return self.label or (Path(self.source).name if in_folder else self.source)

    @property
    def token_limit(self) -> int:
        return self.max_tokens or (128 if self.in_process else 1024)

    @property
    def key_variable(self) -> str:
        host = urlsplit(self.base_url or "").hostname
        return self.key_env or _PROVIDER_KEYS.get(host or "", DEFAULT_KEY_VARIABLE)

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def fingerprint(self) -> str:
        """Equal where the same request should get the same reply."""
        sampling = [float(self.temperature), float(self.top_p), self.seed, self.token_limit]
        return digest(
            self.name, self.base_url, self.revision, sampling, self.extra, self.split_images
        )

    def unmet_need(self) -> str | None:
        """What this process lacks to call the model, if anything."""
        if not self.in_process:
            needs_key = self.key_env or self.key_variable != DEFAULT_KEY_VARIABLE
            if needs_key and not self.key:
                return f"its key in the environment variable {self.key_variable}"
        elif not (find_spec("torch") and find_spec("transformers")):
            return "torch and transformers: install pathjudge with the extra `local`"
        elif Path(self.source).is_absolute() and not Path(self.source).is_dir():
            return f"the folder {self.source}"
        return None


def parse_model(spec: str) -> dict[str, Any]:
    """The settings that ``NAME@BASE_URL`` or ``hf:REPO_OR_FOLDER`` states."""
    name, *url = re.split("@(?=https?://)", spec.strip(), maxsplit=1)
    if name and url:
        return {"name": name, "base_url": url[0]}
    if spec.startswith(IN_PROCESS) or spec == OFFLINE:
        return {"name": spec}
    # The text is not repeated in full: it may hold a password.
    raise InputError(
        f"{re.split('[@:]', spec)[0]!r} is not a model. Write NAME@BASE_URL, "
        "as in medgemma@http://gpu:8000/v1, or hf:REPO_OR_FOLDER."
    )


def build_model(settings: Mapping[str, Any], *, folder: Path, file: str | None = None) -> Model:
    """Validate a user's settings. A relative ``hf:`` folder is looked for in ``folder``."""
    name = str(settings.get("name", "a model"))
    if name.startswith(IN_PROCESS) and (source := name.removeprefix(IN_PROCESS)):
        path = folder / Path(source).expanduser()
        if path.is_dir() or source.startswith((".", "~")):
            settings = {**settings, "name": f"{IN_PROCESS}{path.resolve()}"}
    try:
        return Model.model_validate(settings)
    except ValidationError as error:
        raise InputError(
            Problem(f"{name}: {message}", file) for message in validation_messages(error)
        ) from None


def validation_messages(error: ValidationError) -> list[str]:
    """Each fault by its setting's name. The value is left out, in case it is a key."""
    messages = []
    for item in error.errors():
        unknown = item["type"] == "extra_forbidden"
        cause = "no such setting" if unknown else item["msg"].removeprefix("Value error, ")
        messages.append(": ".join(filter(None, [".".join(map(str, item["loc"])), cause])))
    return messages
