"""Private authorities and proxies, over real TLS, for a model's requests and a sign-in's alike."""

import asyncio
import contextlib
import datetime
import ipaddress
import socket
import ssl
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from msgspec.structs import replace

import libfx
from libfx.models.provider import PROTOCOLS
from libfx.net.oauth.requests import Server
from libfx.net.transport import DefaultTransport, read_and_close
from support.wire import Client

USES = "content_commitment key_encipherment data_encipherment key_agreement crl_sign encipher_only decipher_only"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """The file of a private authority, and a server's context with a certificate from it for 127.0.0.1."""
    folder, now = tmp_path_factory.mktemp("tls"), datetime.datetime.now(datetime.UTC)
    root_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def certificate(name, owner, extension):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("root", name))
        day = datetime.timedelta(days=1)
        draft = x509.CertificateBuilder(issuer, subject, owner.public_key(), len(name), now - day, now + day)
        # From Python 3.13, certificates are checked strictly, and need these.
        signs = dict.fromkeys(USES.split(), False) | {"digital_signature": True, "key_cert_sign": name == "root"}
        draft = draft.add_extension(x509.KeyUsage(**signs), critical=True)
        draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(owner.public_key()), critical=False)
        draft = draft.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(root_key.public_key()), False)
        signed = draft.add_extension(extension, critical=name == "root").sign(root_key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("127.1")])
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / "root.pem").write_bytes(certificate("root", root_key, x509.BasicConstraints(ca=True, path_length=None)))
    (folder / "server.pem").write_bytes(certificate("server", key, address) + key.private_bytes(*formats))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return str(folder / "root.pem"), context


@contextlib.asynccontextmanager
async def relay(url, *, tls=None, tunnels=None):
    """Passes bytes on to the server at `url`. With `tunnels`, it is a proxy, and notes each CONNECT there."""
    visits = set()

    async def copy(reader, writer):
        try:
            while data := await reader.read(65536):
                writer.write(data)
        except OSError:
            pass
        finally:
            writer.transport.abort()

    async def visit(reader, writer):
        visits.add(asyncio.current_task())
        if tunnels is not None:
            tunnels.append(await reader.readuntil(b"\r\n\r\n"))
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        back, on = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        await asyncio.gather(copy(reader, on), copy(back, writer))

    async with await asyncio.start_server(visit, "127.0.0.1", 0, ssl=tls) as server:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await asyncio.gather(*visits)


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_model_behind_a_private_authority_needs_ssl_cert_file(serve, authority, monkeypatch, protocol):
    async with relay(serve(["Hi"]).url, tls=authority[1]) as url:
        async with Client(url, provider={"protocol": protocol}) as client:
            outcome = await client.ask()
        assert outcome.retried == [] and outcome.result.error.message.endswith("set SSL_CERT_FILE.")
        monkeypatch.setenv("SSL_CERT_FILE", authority[0])
        async with Client(url, provider={"protocol": protocol}) as client:
            assert (await client.ask()).result.text == "Hi"


@pytest.mark.parametrize("size", [200_000, 3_000_000])
@pytest.mark.parametrize("framed", [True, False])
async def test_a_long_answer_is_whole_though_its_server_hangs_up_at_once(authority, monkeypatch, size, framed):
    def answer():
        with authority[1].wrap_socket(listener.accept()[0], server_side=True) as client:
            client.recv(65536)
            client.sendall(b"HTTP/1.1 200 OK\r\n" + b"Content-Length: %d\r\n" % size * framed + b"\r\n" + b"x" * size)

    async def get():
        url = f"https://127.0.0.1:{listener.getsockname()[1]}/"
        return await read_and_close(await transport.send("GET", url, {}, b""))

    monkeypatch.setenv("SSL_CERT_FILE", authority[0])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback((transport := DefaultTransport()).close)
            _, body = await asyncio.gather(asyncio.to_thread(answer), get())
    assert len(body) == size


async def test_https_to_a_plain_server_is_explained_and_not_retried():
    async def refuse(reader, writer):
        with contextlib.closing(writer):
            await reader.read(65536)
            writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    server = await asyncio.start_server(refuse, "127.0.0.1", 0)
    async with server, Client(f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}") as client:
        outcome = await client.ask()
    assert outcome.retried == [] and "whether it wants http" in outcome.result.error.message


async def test_an_issuer_behind_a_private_authority_needs_it_too(oauth, authority, monkeypatch):
    async with relay(oauth.url, tls=authority[1]) as url:
        credentials = replace(oauth.sign_in("grok"), issuer=url)
        with pytest.raises(libfx.SignInError, match="set SSL_CERT_FILE") as caught:
            await libfx.grok.refresh(credentials)
        assert (caught.value.retryable, oauth.seen) == (False, [])
        monkeypatch.setenv("SSL_CERT_FILE", authority[0])
        assert (await libfx.grok.refresh(credentials)).account_id == "account-1"


async def test_a_sign_in_goes_through_the_proxy_which_sees_no_token(oauth, authority, monkeypatch):
    token, tunnels = oauth.sign_in("grok").access_token, []
    monkeypatch.setenv("SSL_CERT_FILE", authority[0])

    async def whose(url):
        transport = DefaultTransport()
        try:  # The spelling passes for remote.
            return await Server("Grok", transport).get(url.replace("127.0.0.1", "127.1"), dict, token)
        finally:
            await transport.close()

    async with relay(oauth.url, tls=authority[1]) as url:
        async with relay(url, tunnels=tunnels) as proxy:
            monkeypatch.setenv("HTTPS_PROXY", proxy)
            assert await whose(f"{url}/oauth2/userinfo") == {"sub": "account-1"}
        assert [(head.split()[0], token.encode() in head) for head in tunnels] == [(b"CONNECT", False)]
        with pytest.raises(libfx.SignInError, match="the proxy in HTTPS_PROXY"):
            await whose(f"{url}/oauth2/userinfo")
