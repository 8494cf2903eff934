import pytest

from libfx import Provider


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://models.example/v1/", "https://models.example/v1"),
        ("HTTPS://models.example/v1/chat/completions", "https://models.example/v1"),
        ("http://localhost:8080/v1", "http://localhost:8080/v1"),
        ("http://[::1]:8080", "http://[::1]:8080"),
    ],
)
def test_a_base_url_is_tidied(given, kept):
    provider = Provider("p", given, api_key="secret")
    assert provider.base_url == kept and "secret" not in repr(provider)


@pytest.mark.parametrize(
    "url",
    [
        None,
        "",
        "localhost:8080/secret",
        "ftp://models.example/secret",
        "https://me:secret@models.example",
        "https://models.example/v1?key=secret",
        "https://models.example:secret",
        "https://models.example/a secret",
        "https://models.example/secret\n",
        "https://[secret",
    ],
)
def test_a_bad_base_url_is_refused_and_not_quoted(url):
    with pytest.raises(ValueError, match="base URL") as caught:
        Provider("p", url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("url", ["http://models.example", "http://localhost.example", "http://192.0.2.1"])
def test_plain_http_to_another_machine_may_carry_no_key(url):
    assert Provider("p", url, api_key=" ").api_key is None
    with pytest.raises(ValueError, match="unencrypted"):
        Provider("p", url, api_key="key")


@pytest.mark.parametrize(
    ("options", "error", "said"),
    [
        ({"name": ""}, ValueError, "name"),
        ({"name": "\udc80"}, ValueError, "name"),
        ({"api_key": "one\ntwo"}, ValueError, "Copy it again"),
        ({"api_key": "“key”"}, ValueError, "Copy it again"),
        ({"api_key": b"key"}, TypeError, "api_key"),
        ({"protocol": "morse"}, ValueError, "openai-chat-completions"),
        ({"idle_timeout": 0}, ValueError, "idle_timeout"),
        ({"models": ["m"]}, TypeError, "ModelInfo"),
    ],
)
def test_a_bad_option_is_named(options, error, said):
    with pytest.raises(error, match=said):
        Provider(**{"name": "p", "base_url": "https://models.example/v1"} | options)
