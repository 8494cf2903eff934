"""A strict stand-in for the sign-in servers of Vercel, OpenAI and xAI, and for the models behind them.

A code works once, and only with its verifier, client and redirect. A refresh token works once, and a second use
ends the whole sign-in. Each request that breaks a rule is refused, and noted in `faults`.
"""

import base64
import functools
import hashlib
import http.client
import json
import re
import secrets
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from loopback_http import head

import libfx
from model_server import ModelServer

CLIENT = "registered-client"
RESOURCE = "https://api.openai.com/v1"
SCOPES = {
    "chatgpt": "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct",
    "codex": "openid profile email offline_access api.connectors.read api.connectors.invoke",
    "grok": "openid profile email offline_access grok-cli:access api:access",
    "vercel": "openid offline_access",
}
REDIRECTS = {
    "chatgpt": r"http://127\.0\.0\.1:\d+/auth/callback",
    "codex": r"http://localhost:145[57]/auth/callback",
    "grok": r"http://127\.0\.0\.1:\d+/callback",
}
MODEL_PATHS = {"chatgpt": "/v1/", "codex": "/backend-api/codex/", "grok": "/v1/", "vercel": "/"}


def b64(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


@functools.cache
def signing_key(name):
    return rsa.generate_private_key(65537, 2048)


def jwt(claims, key="own", alg="RS256"):
    content = ".".join(b64(json.dumps(part).encode()) for part in ({"alg": alg, "kid": "k1"}, claims))
    return f"{content}.{b64(signing_key(key).sign(content.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


def visit(url):
    """One GET, as by a browser: its status, and where it redirects to."""
    parts = urlsplit(url)
    assert parts.hostname in ("127.0.0.1", "localhost")
    connection = http.client.HTTPConnection("127.0.0.1", parts.port, timeout=30)
    try:
        connection.request("GET", f"{parts.path}?{parts.query}")
        with connection.getresponse() as response:
            return response.status, response.getheader("location") or response.read().decode()
    finally:
        connection.close()


def approve(url):
    """Consent, and return the address that the browser is then sent to."""
    status, location = visit(url)
    assert status == 302, location
    return location


class Refused(Exception):
    def __init__(self, error, status=400):
        self.error, self.status = error, status


@dataclass
class Login:
    kind: str
    client: str
    account: str
    refresh_token: str = ""
    access_tokens: set = field(default_factory=set)
    ended: bool = False


class OAuthServer(ModelServer):
    """Model requests that carry a live token get the steps of `script`, and then "Hi"."""

    def __init__(self, script=()):
        self.script = list(script)
        self.account = "account-1"
        self.lifetime = 3600
        self.rotates = True
        self.denies = False
        self.granted_scope = None
        self.id_token = jwt
        """Makes one of its claims."""
        self.teams = [{"id": "team_1", "slug": "acme", "name": "Acme"}]
        self.answers = {}
        """By path: (status, body, headers) to give in turn, before the usual answer."""
        self.before_refresh = lambda: None
        self.faults, self.issued, self.refreshes, self.seen = [], [], [], []
        self.logins, self._codes, self._devices, self._by_refresh = [], {}, {}, {}
        self._clients = {CLIENT}
        self._lock = threading.RLock()
        super().__init__(self._model_step)

    def sign_in(self, kind, lifetime=3600):
        """Credentials, as if someone had gone through a flow."""
        self.logins.append(login := Login(kind, CLIENT, self.account))
        tokens = self._tokens(login)
        return libfx.Credentials(
            access_token=tokens["access_token"],
            refresh_token=tokens["refresh_token"],
            expires_at=time.time() + lifetime,
            account_id=self.account,
            client_id=CLIENT,
            kind=kind,
            issuer=self.url,
        )

    def expire_access_tokens(self):
        for login in self.logins:
            login.access_tokens.clear()

    def enter(self, user_code):
        [device] = [device for device in self._devices.values() if device["user_code"] == user_code]
        device["entered"] = True

    def polls(self):
        return sum(device["polls"] for device in self._devices.values())

    def _answer(self, request, client):
        path, _, query = request.path.partition("?")
        self.seen.append(request)
        if self.answers.get(path):
            status, body, headers = (*self.answers[path].pop(0), {})[:3]
        elif route := self._routes().get(f"{request.method} {path}"):
            is_json = request.headers.get("content-type") == "application/json"
            fields = request.json if is_json else dict(parse_qsl(request.body.decode() or query))
            try:
                status, body, headers = 200, route(fields, request), {}
            except Refused as refusal:
                status, body, headers = refusal.status, {"error": refusal.error}, {}
            if isinstance(body, str):
                status, body, headers = 302, b"", {"location": body}
        else:
            return super()._answer(request, client)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        client.sendall(head(status, headers | {"content-length": len(data)}) + data)
        return True

    def _routes(self):
        on = functools.partial
        return {
            "GET /api/accounts/authorize": on(self._authorize, "chatgpt"),
            "POST /api/accounts/oauth/token": on(self._token, "chatgpt"),
            "POST /api/accounts/oauth/revoke": self._revoke,
            "GET /.well-known/jwks.json": self._keys,
            "GET /oauth/authorize": on(self._authorize, "codex"),
            "POST /oauth/token": on(self._token, "codex"),
            "POST /oauth/revoke": self._revoke,
            "POST /api/accounts/deviceauth/usercode": on(self._device, "codex"),
            "POST /api/accounts/deviceauth/token": self._codex_approval,
            "GET /oauth2/authorize": on(self._authorize, "grok"),
            "POST /oauth2/token": on(self._token, "grok"),
            "POST /oauth2/revoke": self._revoke,
            "POST /oauth2/device/code": on(self._device, "grok"),
            "GET /oauth2/userinfo": lambda _, request: {"sub": self._bearer(request).account},
            "GET /.well-known/openid-configuration": self._discovery,
            "POST /login/device": on(self._device, "vercel"),
            "POST /login/token": on(self._token, "vercel"),
            "POST /login/revoke": self._revoke,
            "GET /v2/teams": self._teams,
            "GET /coding-agent/v1/credits": self._credits,
        }

    def _require(self, condition, rule, error="invalid_request"):
        if not condition:
            self.faults.append(rule)
            raise Refused(error)

    def _known_client(self, client):
        if client not in self._clients:
            raise Refused("invalid_client", 401)

    def _authorize(self, kind, fields, _):
        self._require(fields.get("response_type") == "code", "response_type")
        self._require(fields.get("scope") == SCOPES[kind], "scope")
        self._require(fields.get("code_challenge_method") == "S256" and fields.get("code_challenge"), "PKCE")
        self._require(re.fullmatch(REDIRECTS[kind], fields.get("redirect_uri", "")), "redirect_uri")
        states = [grant.get("state") for grant in self._codes.values()]
        self._require(len(fields.get("state", "")) >= 22 and fields["state"] not in states, "a fresh state")
        answer, client = {"state": fields["state"]}, fields.get("client_id")
        if kind == "chatgpt":
            is_new = client == "dynamic_agent_client"
            self._require(fields.get("resource") == RESOURCE and fields.get("nonce"), "resource and nonce")
            self._require(re.fullmatch(r"urn:uuid:[-0-9a-f]{36}", fields.get("ext_agent_host_id", "")), "host id")
            self._require(("agent_name_hint" in fields) == is_new, "agent_name_hint")
            if is_new:
                self._clients.add(client := f"issued-{len(self._clients)}")
                answer["client_id"] = client
        self._known_client(client)
        self._codes[code := secrets.token_urlsafe()] = fields | {"client_id": client, "kind": kind}
        answer |= {"error": "access_denied"} if self.denies else {"code": code}
        return f"{fields['redirect_uri']}?{urlencode(answer)}"

    def _device(self, kind, fields, _):
        self._known_client(fields.get("client_id"))
        self._require(kind == "codex" or fields.get("scope") == SCOPES[kind], "scope")
        code, user_code = secrets.token_urlsafe(), f"CODE-{len(self._devices):04}"
        self._devices[code] = {"kind": kind, "user_code": user_code, "client": fields["client_id"], "polls": 0}
        if kind == "codex":
            return {"device_auth_id": code, "user_code": user_code, "interval": "0.05"}
        timing = {"expires_in": 600, "interval": 0.05}
        return {"device_code": code, "user_code": user_code, "verification_uri": f"{self.url}/device", **timing}

    def _entered(self, code, kind, pending):
        device = self._devices.get(code)
        self._require(device and device["kind"] == kind and not device.get("used"), "device code", "invalid_grant")
        device["polls"] += 1
        if not device.get("entered"):
            raise pending
        if self.denies:
            raise Refused("access_denied")
        device["used"] = True
        return device

    def _codex_approval(self, fields, _):
        device = self._entered(fields.get("device_auth_id"), "codex", Refused("", 403))
        self._require(fields.get("user_code") == device["user_code"], "user code")
        code, verifier = secrets.token_urlsafe(), secrets.token_urlsafe(40)
        self._codes[code] = {
            "kind": "codex",
            "client_id": device["client"],
            "redirect_uri": f"{self.url}/deviceauth/callback",
            "code_challenge": b64(hashlib.sha256(verifier.encode()).digest()),
        }
        return {"authorization_code": code, "code_verifier": verifier}

    def _token(self, kind, fields, request):
        self._known_client(client := fields.get("client_id"))
        self._require(kind != "chatgpt" or fields.get("resource") == RESOURCE, "resource")
        is_refresh = fields.get("grant_type") == "refresh_token"
        is_json = request.headers["content-type"] == "application/json"
        self._require(is_json == (is_refresh and kind == "codex"), "content type")
        if is_refresh:
            return self._refresh(kind, client, fields.get("refresh_token"))
        nonce = None
        if fields.get("grant_type") == "authorization_code":
            grant, verifier = self._codes.get(fields.get("code"), {}), fields.get("code_verifier", "")
            self._require(grant.get("kind") == kind and not grant.get("used"), "a code works once", "invalid_grant")
            grant["used"], nonce = True, grant.get("nonce")
            proof = b64(hashlib.sha256(verifier.encode()).digest())
            self._require(43 <= len(verifier) <= 128 and proof == grant["code_challenge"], "PKCE", "invalid_grant")
            self._require(all(fields.get(name) == grant[name] for name in ("client_id", "redirect_uri")), "same client")
        else:
            self._require(fields.get("grant_type") == "urn:ietf:params:oauth:grant-type:device_code", "grant_type")
            self._entered(fields.get("device_code"), kind, Refused("authorization_pending"))
        self.logins.append(login := Login(kind, client, self.account))
        return self._tokens(login, nonce)

    def _refresh(self, kind, client, token):
        self.refreshes.append(token)
        self.before_refresh()
        with self._lock:
            login = self._by_refresh.get(token)
            self._require(login and (login.kind, login.client) == (kind, client), "refresh token", "invalid_grant")
            if login.ended:
                raise Refused("invalid_grant")
            login.ended = token != login.refresh_token
            self._require(not login.ended, "a refresh token works once", "refresh_token_reused")
            login.account = self.account
            return self._tokens(login)

    def _tokens(self, login, nonce=None):
        access = f"access-{secrets.token_urlsafe()}"
        if login.kind == "codex":
            access = jwt({"jti": access, "https://api.openai.com/auth": {"chatgpt_account_id": login.account}})
        login.access_tokens.add(access)
        claims = {"iss": self.url, "aud": [login.client], "sub": login.account, "exp": time.time() + 60, "nonce": nonce}
        tokens = {"access_token": access, "id_token": self.id_token(claims)}
        if self.rotates or not login.refresh_token:
            tokens["refresh_token"] = login.refresh_token = f"refresh-{secrets.token_urlsafe()}"
            self._by_refresh[login.refresh_token] = login
        self.issued += tokens.values()
        scope = self.granted_scope or SCOPES[login.kind]
        return tokens | {"token_type": "Bearer", "expires_in": self.lifetime, "scope": scope}

    def _revoke(self, fields, _):
        login = self._by_refresh.get(fields.get("token"))
        self._require(login and login.refresh_token == fields["token"], "revoke the latest token")
        self._require(fields.get("client_id") == login.client, "same client")
        login.ended = True
        return b""

    def _keys(self, *_):
        numbers = signing_key("own").public_key().public_numbers()
        key = {"kty": "RSA", "kid": "k1", "n": b64(numbers.n.to_bytes(256)), "e": b64(numbers.e.to_bytes(3))}
        return {"keys": [{"kty": "EC", "kid": "k0"}, key]}

    def _discovery(self, *_):
        paths = {"device_authorization": "device", "token": "token", "revocation": "revoke"}
        return {f"{name}_endpoint": f"{self.url}/login/{path}" for name, path in paths.items()}

    def _teams(self, fields, request):
        """One to a page."""
        self._bearer(request)
        at = int(fields.get("until", 0))
        return {"teams": self.teams[at : at + 1], "pagination": {"next": at + 1 if self.teams[at + 1 :] else None}}

    def _credits(self, fields, request):
        self._bearer(request)
        self._require(fields.get("teamId") in [team["id"] for team in self.teams], "teamId")
        return {"balance": "1234.5", "total_used": "0.25"}

    def _bearer(self, request):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        for login in self.logins:
            if token in login.access_tokens and not login.ended:
                return login
        raise Refused(f"The token {token} is not valid", 401)

    def _model_step(self, request):
        try:
            login = self._bearer(request)
            self._require(request.path.startswith(MODEL_PATHS[login.kind]), "the sign-in's own route")
            if header := {"codex": "chatgpt-account-id", "grok": "x-grok-user-id"}.get(login.kind):
                self._require(request.headers.get(header) == login.account, "the account's header")
        except Refused as refusal:
            return {"status": refusal.status, "text": refusal.error}
        return self.script.pop(0) if self.script else "Hi"
