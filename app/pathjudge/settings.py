"""What the environment decides."""

from pathlib import Path

import platformdirs
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pathjudge import limits
from pathjudge.errors import InputError, Problem


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PATHJUDGE_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("pathjudge", False))
    database_url: SecretStr | None = None
    max_upload_bytes: int = Field(default=limits.UPLOAD_BYTES, gt=0)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        raise InputError(
            Problem(f"PATHJUDGE_{str(item['loc'][0]).upper()}: {item['msg']}")
            for item in error.errors()
        ) from None
