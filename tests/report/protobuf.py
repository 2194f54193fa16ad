"""Reads the wire format of Protocol Buffers. A message is the list of values of each field."""
import collections


def varint(stream):
    value = 0
    for shift, byte in enumerate(stream):
        value |= (byte & 0x7F) << 7 * shift
        if byte < 0x80:
            return value
    return None


def message(data):
    fields, stream = collections.defaultdict(list), iter(data)
    while (tag := varint(stream)) is not None:
        value = int.from_bytes(bytes(next(stream) for _ in range(8)), "little") if tag & 7 == 1 else varint(stream)
        fields[tag >> 3].append(bytes(next(stream) for _ in range(value)) if tag & 7 == 2 else value)
    return fields
