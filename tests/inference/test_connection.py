"""Keys, proxies, certificates, and the bounds of a call."""

import asyncio
import gzip
import shutil
import ssl
import subprocess

import httpx
import pytest
from aiohttp import web
from pydantic import ValidationError

from pathjudge.inference.calls import CallError, EndpointError
from pathjudge.inference.connection import proxy_for
from pathjudge.inference.model import Model
from pathjudge.inference.remote import RemoteModel
from tests.support.script import Script, ok
from tests.support.standin import completion


@pytest.fixture(autouse=True)
def _no_proxy_of_the_machine(monkeypatch):
    for name in "http_proxy", "https_proxy", "all_proxy", "no_proxy":
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def test_a_blank_a_second_ends_at_the_timeout():
    async def blanks():
        while True:
            await asyncio.sleep(1)
            yield b" "

    script = Script(lambda *_: httpx.Response(200, content=blanks()), timeout=10)
    assert "no reply within 10 s" in str(script.result)
    assert script.times[1] < 11


def test_an_endless_reply_ends_at_the_size_limit():
    sent = []

    async def endless():
        while True:
            sent.append(chunk := b"x" * 2**16)
            yield chunk

    script = Script(lambda *_: httpx.Response(200, content=endless()))
    assert isinstance(script.result, CallError)
    assert "larger than 4 MB" in str(script.result)
    assert len(sent) == 65


def test_a_packed_reply_is_measured_unpacked():
    def packed(content):
        return httpx.Response(
            200, content=gzip.compress(content), headers={"Content-Encoding": "gzip"}
        )

    assert Script(lambda *_: packed(ok().content)).result.content == "Lipoma"
    assert "larger than" in str(Script(lambda *_: packed(b" " * 2**23)).result)


def ask(model, transport=None):
    async def call():
        client = RemoteModel(model, transport=transport)
        try:
            return (await client.complete(["Hello"])).content
        finally:
            await client.close()

    return call()


AZURE = "https://lab.invalid/openai/deployments/gpt"


@pytest.mark.parametrize(
    ("settings", "url", "headers"),
    [
        (
            {"base_url": f"{AZURE}/chat/completions?api-version=2024-10-21"},
            f"{AZURE}/chat/completions?api-version=2024-10-21",
            {"authorization": "Bearer secret", "api-key": "secret"},
        ),
        (
            {"base_url": "http://gateway.invalid", "key_header": "api-key"},
            "http://gateway.invalid/v1/chat/completions",
            {"api-key": "secret"},
        ),
    ],
)
def test_azure_and_gateways(settings, url, headers, monkeypatch):
    monkeypatch.setenv("PATHJUDGE_API_KEY", "secret")
    seen = []
    transport = httpx.MockTransport(lambda request: seen.append(request) or ok())
    assert asyncio.run(ask(Model(name="gpt", **settings), transport)) == "Lipoma"
    assert seen[0].url == url
    assert {name: value for name, value in seen[0].headers.items() if "secret" in value} == headers


@pytest.mark.parametrize("query", ["key=secret", "api-version=1&api-key=secret"])
def test_no_other_query_is_stored(query):
    with pytest.raises(ValidationError, match="no query but api-version"):
        Model(name="gpt", base_url=f"{AZURE}?{query}")


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("10.0.0.0/8", "10.1.2.3:8000", True),
        ("10.0.0.0/8", "11.1.2.3", False),
        ("fd00::/8", "[fd00::1]:8000", True),
        ("*.lab.invalid", "gpu.lab.invalid", True),
        ("other, .LAB.invalid", "gpu.lab.invalid", True),
        ("lab.invalid", "nolab.invalid", False),
        ("gpu:8000", "gpu:8000", True),
        ("gpu:8000", "gpu:9000", False),
        ("other,*", "gpu", True),
        ("", "127.0.0.2", True),
        ("", "gpu", False),
    ],
)
def test_what_goes_past_the_proxy(no_proxy, host, is_direct, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:8080")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    proxy = proxy_for(httpx.URL(f"https://{host}/v1"))
    assert (proxy and str(proxy.url)) == (None if is_direct else "http://proxy.invalid:8080")


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://ana:secret@proxy.invalid")
    with pytest.raises(EndpointError, match="ALL_PROXY must look like") as refused:
        proxy_for(httpx.URL("http://gpu/v1"))
    assert "secret" not in str(refused.value)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_private_authority_is_named_and_can_be_trusted(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    async def reply(_):
        return completion("Lipoma")

    async def call():
        await (runner := web.ServerRunner(web.Server(reply))).setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
        try:
            url = f"https://127.0.0.1:{runner.addresses[0][1]}/v1"
            return await ask(Model(name="vlm", base_url=url))
        finally:
            await runner.cleanup()

    with pytest.raises(EndpointError, match=r"certificate .* is not trusted.*SSL_CERT_FILE"):
        asyncio.run(call())
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert asyncio.run(call()) == "Lipoma"
