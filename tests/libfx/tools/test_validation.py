"""A tool that is given a JSON Schema has its arguments checked against it."""

import pytest

import libfx


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "integer"}, 2.0, True),
        ({"type": ["string", "null"]}, None, 1),
        ({"type": "string", "nullable": True}, None, 1),
        ({"enum": [1, "a"]}, 1, True),
        ({"const": None}, None, 0),
        ({"type": "number"}, 1.5, float("nan")),
        ({"exclusiveMinimum": 0, "maximum": 5}, 5, 0),
        ({"maxLength": 2}, "ab", "abc"),
        ({"items": {"type": "string"}, "minItems": 1}, ["a"], ["a", 1]),
        ({"prefixItems": [{"type": "string"}], "items": False}, ["a"], ["a", "b"]),
        ({"required": ["a"]}, {"a": None}, {}),
        ({"required": True, "type": "object"}, {}, []),
        ({"properties": {"a": {}}, "additionalProperties": False}, {"a": 1}, {"b": 1}),
        ({"anyOf": [{"type": "string"}, {"minimum": 3}]}, 3, 2),
        ({"allOf": [{"type": "integer"}, {"minimum": 3}]}, 3, 2),
        ({"$ref": "#/$defs/even", "minimum": 3}, 4, 2),
        ({"$ref": "#"}, {}, 1),
    ],
)
def test_common_keywords_are_checked(schema, good, bad):
    whole = {"type": "object", "properties": {"value": schema}, "$defs": {"even": {"enum": [2, 4]}}}
    tool = libfx.Tool("t", "", whole, print, effect="read")
    assert tool.check({"value": good}) == {"value": good}
    with pytest.raises(ValueError, match=r"`\$\.value"):
        tool.check({"value": bad})
