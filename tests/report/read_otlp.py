"""Prints an OTLP file's profiles as JSON, by the field numbers of OpenTelemetry's profiles.proto, and checks its rules for the dictionary."""
import json
import pathlib
import sys

from protobuf import message

data = message(pathlib.Path(sys.argv[1]).read_bytes())
MAPPINGS, LOCATIONS, FUNCTIONS, LINKS, STRINGS, ATTRIBUTES, STACKS = range(1, 8)
tables = message(data[2][0])
unused = {(table, index) for table, entries in tables.items() for index in range(1, len(entries))}
for table in range(1, 8):
    assert table == LINKS or tables[table][0] == b"", table
    assert len(set(tables[table])) == len(tables[table]), table


def entry(table, index):
    unused.discard((table, index))
    return tables[table][index].decode() if table == STRINGS else message(tables[table][index])


def value(attribute):
    any_value = message(attribute[2][0])
    return any_value[1][0].decode() if any_value[1] else any_value[3][0]


def frames(location):
    module = [entry(STRINGS, name) for name in entry(MAPPINGS, location[1][0])[4]]
    return [[entry(STRINGS, entry(FUNCTIONS, line[1][0])[field][0]) for field in (1, 3)] + line[2] + module for line in map(message, location[3])]


def samples(profile):
    rows = list(map(message, profile[2]))
    assert len({(*row[1], *row[2]) for row in rows}) == len(rows)
    return [{"stack": [frame for location in entry(STACKS, row[1][0])[1] for frame in frames(entry(LOCATIONS, location))], "value": row[4][0],
             "labels": {entry(STRINGS, entry(ATTRIBUTES, index)[1][0]): value(entry(ATTRIBUTES, index)) for index in row[2]}} for row in rows]


group = message(data[1][0])
profiles = {"/".join(entry(STRINGS, message(profile[1][0])[field][0]) for field in (1, 2)): samples(profile)
            for profile in map(message, message(group[2][0])[2])}
assert not unused
json.dump({"resource": {fact[1][0].decode(): value(fact) for fact in map(message, message(group[1][0])[1])}, **profiles}, sys.stdout)
