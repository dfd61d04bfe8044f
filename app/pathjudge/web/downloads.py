"""Responses that are files."""

import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

from fastapi import Response
from fastapi.responses import StreamingResponse

JPEG, CSV, ZIP = "image/jpeg", "text/csv", "application/zip"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def returns(media_type: str) -> dict[str, Any]:
    """A route's options, for OpenAPI."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def download(name: str, media_type: str, write: Callable[[IO[bytes]], object]) -> Response:
    """Written whole to a temporary file first, so that a failure is an error and not half a file.

    ``name`` goes into a header, so it must hold no user's text.
    """
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write(file)
    except BaseException:
        file.close()
        raise
    size = file.seek(0, 2)

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(2**20):
                yield chunk

    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(size)}
    return StreamingResponse(chunks(), headers=headers, media_type=media_type)
