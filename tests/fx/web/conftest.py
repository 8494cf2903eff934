import pytest
from loopback_http import Listener, head

from support.web import Internet


class Site:
    """Serves `pages`: for a path, a status, headers and a body, or a function of the socket. It is a proxy too."""

    def __init__(self):
        self.pages, self.requests = {}, []
        self.tunnel_status = 200
        self.listener = Listener(self._answer, 0)
        self.port = self.listener.port

    def page(self, path, body, kind="text/plain", **headers):
        self.pages[path] = 200, {"content-type": kind, **headers}, body.encode() if isinstance(body, str) else body

    def redirect(self, path, location):
        self.pages[path] = 302, {"location": location}, b""

    def _answer(self, request, client):
        self.requests.append(request)
        if request.method == "CONNECT":
            client.sendall(head(self.tunnel_status, {}))
            return True
        if callable(page := self.pages.get(request.path.partition("?")[0], (404, {}, b""))):
            return page(client)
        status, headers, body = page
        client.sendall(head(status, {"content-length": len(body), **headers}) + body)
        return False


@pytest.fixture
def site():
    yield (site := Site())
    site.listener.close()


@pytest.fixture(autouse=True)
def internet(site, monkeypatch):
    (internet := Internet(site.port)).install(monkeypatch.setattr)
    return internet
