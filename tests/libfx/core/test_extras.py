import importlib

import pytest

import libfx
from libfx.core.extras import needs


def test_a_missing_extra_names_a_command_that_asks_no_index_for_libfx(tmp_path, monkeypatch):
    (info := tmp_path / "libfx-1.dist-info").mkdir()
    (info / "METADATA").write_text(
        "Name: libfx\nVersion: 1\nRequires-Dist: msgspec\nRequires-Dist: boto3>=1.35; extra == 's3'\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(libfx.FxError) as caught, needs("s3", "S3MediaStore"):
        importlib.import_module("no_such_package")
    message = str(caught.value)
    assert isinstance(caught.value, ImportError)
    assert caught.value.code == "FX_EXTRA_MISSING"
    assert message.startswith("S3MediaStore needs libfx's s3 extra, and the module no_such_package is not installed.")
    assert "`pip install 'boto3>=1.35'`" in message
    assert "`pip install '.[s3]'` in a clone" in message
    assert "libfx[" not in message


def test_a_missing_module_of_libfx_is_not_blamed_on_an_extra():
    with pytest.raises(ModuleNotFoundError), needs("s3", "S3MediaStore"):
        importlib.import_module("libfx.no_such_module")
