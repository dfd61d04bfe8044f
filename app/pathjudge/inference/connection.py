"""The way to one server: its key and the bounds of a call. httpx2 finds proxy and certificates."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from urllib.request import getproxies

import httpx2
from httpx_aiohttp.httpx2 import AiohttpTransport, Httpx2AiohttpClient

from pathjudge import limits
from pathjudge.inference.calls import EndpointError
from pathjudge.inference.completions import Response
from pathjudge.inference.gate import BusyError, FaultError
from pathjudge.inference.model import Model

# vLLM closes a connection that has been idle for 5 s; ours must go first.
_POOL = httpx2.Limits(max_connections=None, keepalive_expiry=4)
_TIMEOUTS = {"timeout": {"connect": 10}}
# A proxy would take these for itself, and be sent patients' images.
_NEVER_PROXIED = dict.fromkeys(["all://localhost", "all://127.0.0.0/8", "all://[::1]"])
_PROXY_FORM = "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY must look like http://HOST:PORT"
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    "Accept-Encoding": "identity",
    "User-Agent": "pathjudge",
}
# One chunk in any other may unpack to gigabytes before its size can be checked.
_ENCODINGS = ("identity", "gzip", "deflate")


class Connection:
    """Raises EndpointError for settings with which no call can succeed."""

    def __init__(self, model: Model, transport: httpx2.AsyncBaseTransport | None = None) -> None:
        self._model = model
        if not (model.key.isascii() and model.key.isprintable()):
            raise EndpointError(f"the key in {model.key_variable} holds characters that no key has")
        self._headers = httpx2.Headers(_HEADERS | _key_headers(model))
        base, mark, query = str(model.base_url).partition("?")
        self._url = httpx2.URL(f"{base}/chat/completions{mark}{query}")
        self._has_proxy = bool(getproxies().keys() - {"no"})
        # Loading the certificates takes 40 ms, and plain HTTP has no use for them.
        verify = self._url.scheme == "https" or self._has_proxy
        self._client: httpx2.AsyncClient | httpx2.AsyncBaseTransport
        self._send: Callable[[httpx2.Request], Awaitable[httpx2.Response]]
        try:
            if self._has_proxy:
                self._client = Httpx2AiohttpClient(
                    verify=verify, limits=_POOL, transport=transport, mounts=_NEVER_PROXIED
                )
                self._send = partial(self._client.send, stream=True)
            else:
                # A client adds only cookies, redirects and a log, and a fifth to a call's CPU.
                self._client = transport or AiohttpTransport(verify=verify, limits=_POOL)
                self._send = self._client.handle_async_request
        except OSError as error:
            raise EndpointError(f"SSL_CERT_FILE cannot be read ({error})") from None
        except (ValueError, httpx2.InvalidURL):
            # The error is not repeated: it may hold a password.
            raise EndpointError(_PROXY_FORM) from None

    async def close(self) -> None:
        await self._client.aclose()

    async def post(self, body: bytes) -> Response:
        # Not built by the client, which would add the cookies of earlier replies.
        request = httpx2.Request(
            "POST", self._url, content=body, headers=self._headers, extensions=_TIMEOUTS
        )
        try:
            async with (
                asyncio.timeout(self._model.timeout) as clock,
                aclosing(await self._send(request)) as response,
            ):
                return Response(response.status_code, response.headers, await _content(response))
        except FaultError:
            raise
        except Exception as error:
            # The transport passes on aiohttp's own errors where httpx2 has no name for them.
            if clock.expired():
                cause = f"no reply within {self._model.timeout:g} s; raise the model's timeout"
                raise FaultError(cause) from None
            raise self._out_of_reach(error) from None

    def _out_of_reach(self, error: Exception) -> Exception:
        cause, place = str(error) or type(error).__name__, self._model.base_url
        cause = cause.replace(key, "[key]") if (key := self._model.key) else cause
        if isinstance(error.__cause__, ssl.SSLCertVerificationError):
            return EndpointError(
                f"the certificate of {place} is not trusted; add its authority to the system's, "
                f"or name that authority's file in SSL_CERT_FILE ({cause})"
            )
        if self._has_proxy:
            cause += f"; a server of your own belongs in NO_PROXY, and {_PROXY_FORM}"
        return BusyError(f"cannot reach {place}; is the server running? ({cause})")


async def _content(response: httpx2.Response) -> bytes:
    if response.headers.get("content-encoding", "identity").lower() not in _ENCODINGS:
        raise FaultError("the reply is packed in a way that was not asked for", repeatable=False)
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > limits.REPLY_BYTES:
            cause = f"the reply is larger than {limits.show_bytes(limits.REPLY_BYTES)}"
            raise FaultError(cause, repeatable=False)
    return bytes(content)


def _key_headers(model: Model) -> dict[str, str]:
    if not (key := model.key):
        return {}
    if model.key_header:
        return {model.key_header: key}
    # Azure takes a resource's key in the one, and an Entra token in the other.
    return {"Authorization": f"Bearer {key}"} | ({"api-key": key} if model.is_on_azure else {})
