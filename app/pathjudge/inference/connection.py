"""The way to one server: its key, proxy and certificates, and the bounds of a call."""

import asyncio
import ipaddress
import ssl
import urllib.request
from contextlib import aclosing, suppress

import httpx
from httpx_aiohttp import AiohttpTransport

from pathjudge import limits
from pathjudge.inference.calls import EndpointError
from pathjudge.inference.completions import Response
from pathjudge.inference.gate import BusyError, FaultError
from pathjudge.inference.model import Model

# vLLM closes a connection that has been idle for 5 s; ours must go first.
_KEEP_ALIVE_SECONDS = 4
_EXTENSIONS = {"timeout": httpx.Timeout(None, connect=10).as_dict()}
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

    def __init__(self, model: Model, transport: httpx.AsyncBaseTransport | None = None) -> None:
        self._model = model
        if not (model.key.isascii() and model.key.isprintable()):
            raise EndpointError(f"the key in {model.key_variable} holds characters that no key has")
        self._headers = httpx.Headers(_HEADERS | _key_headers(model))
        base, mark, query = str(model.base_url).partition("?")
        self._url = httpx.URL(f"{base}/chat/completions{mark}{query}")
        self._proxy = proxy_for(self._url)
        # No httpx client around it: cookies and redirects are unwanted, and cost a fifth of a call.
        self._transport = transport or AiohttpTransport(
            # Loading the certificates is slow, and plain HTTP has no use for them.
            verify=_certificates() if self._url.scheme == "https" or self._proxy else False,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS),
            proxy=self._proxy,
        )

    async def close(self) -> None:
        await self._transport.aclose()

    async def post(self, body: bytes) -> Response:
        request = httpx.Request(
            "POST", self._url, content=body, headers=self._headers, extensions=_EXTENSIONS
        )
        try:
            async with (
                asyncio.timeout(self._model.timeout) as clock,
                aclosing(await self._transport.handle_async_request(request)) as response,
            ):
                return Response(response.status_code, response.headers, await _content(response))
        except FaultError:
            raise
        except Exception as error:
            # The transport passes on aiohttp's own errors where httpx has no name for them.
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
        if self._proxy:
            return BusyError(
                f"cannot reach {place} through the proxy {self._proxy.url}; a server of your own "
                f"belongs in NO_PROXY ({cause})"
            )
        return BusyError(f"cannot reach {place}; is the server running? ({cause})")


async def _content(response: httpx.Response) -> bytes:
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


def _certificates() -> ssl.SSLContext:
    """Those that httpx trusts, and the system's, where a hospital installs its own."""
    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        raise EndpointError(f"the certificates in SSL_CERT_FILE cannot be read ({error})") from None
    context.load_default_certs()
    return context


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or _goes_direct(url, proxies.get("no", "")):
        return None
    with suppress(ValueError, httpx.InvalidURL):
        found = httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}")
        if found.url.scheme in ("http", "https"):
            return found
    # The value is not repeated: it may hold a password.
    raise EndpointError(
        f"the proxy in {url.scheme.upper()}_PROXY or ALL_PROXY must look like http://HOST:PORT"
    )


def _goes_direct(url: httpx.URL, no_proxy: str) -> bool:
    """Neither httpx nor urllib reads ranges or `*.domain`, and patients' images would stray."""
    for entry in ["localhost", "127.0.0.0/8", "::1", *no_proxy.lower().replace(",", " ").split()]:
        with suppress(ValueError):
            if ipaddress.ip_address(url.host) in ipaddress.ip_network(entry, strict=False):
                return True
        if entry == "*" or f".{url.host}".endswith(f".{entry.lstrip('*.')}"):
            return True
    return bool(urllib.request.proxy_bypass(url.netloc.decode()))
