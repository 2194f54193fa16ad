"""Prints the samples of a pprof file as JSON, by the field numbers of pprof's profile.proto."""
import gzip
import json
import sys

from protobuf import message

with gzip.open(sys.argv[1]) as file:
    profile = message(file.read())
strings = [text.decode() for text in profile[6]]
assert strings[0] == ""
for table in 3, 4, 5:  # Parca finds mappings, locations and functions by their place
    assert [message(entry)[1][0] for entry in profile[table]] == list(range(1, len(profile[table]) + 1)), table
locations, functions = ({entry[1][0]: entry for entry in map(message, profile[field])} for field in (4, 5))


def texts(entry, *fields):
    return [strings[entry[field][0]] for field in fields]


def frames(location):
    return [texts(functions[line[1][0]], 2, 4) + line[2] for line in map(message, locations[location][4])]


json.dump({
    "types": [texts(message(entry), 1, 2) for entry in profile[1]],
    "samples": [{"stack": [frame for location in sample[1] for frame in frames(location)], "values": sample[2],
                 "labels": dict(texts(message(label), 1, 2) for label in sample[3])}
                for sample in map(message, profile[2])],
}, sys.stdout)
