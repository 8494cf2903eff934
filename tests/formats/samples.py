"""One of every record, with every field set and every choice taken, whether or not a session would write it so."""

import msgspec
from msgspec import inspect as types

from libfx.core.records import Record

_SCALARS = {types.StrType: "text", types.IntType: 7, types.FloatType: 1.5, types.BoolType: True, types.AnyType: [1]}


def records():
    return msgspec.json.encode(_samples(types.type_info(Record)))


def _samples(kind):
    match kind:
        case types.Metadata():
            return _samples(kind.type)
        case types.UnionType():
            return [sample for each in kind.types for sample in _samples(each)]
        case types.StructType():
            fields = {field.name: _samples(field.type) for field in kind.fields}
            count = max(map(len, fields.values()), default=1)
            return [kind.cls(**{name: each[n % len(each)] for name, each in fields.items()}) for n in range(count)]
        case types.LiteralType():
            return list(kind.values)
        case types.VarTupleType() | types.ListType():
            return [_samples(kind.item_type)]
        case types.DictType():
            return [{"key": sample} for sample in _samples(kind.value_type)]
        case types.NoneType():
            return [None]
    return [_SCALARS[type(kind)]]
