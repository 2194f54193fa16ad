"""events.py PROFILE: prints the events of the replayed slices as one JSON array, as docs/profile-format.md says to read them."""
import base64
import json
import subprocess
import sys
from collections.abc import Iterator

TYPES = "run stop wake alarm deliver sent receive progress sample probe launch await awaited serves arrival message call".split()


def numbers(packed: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in subprocess.run(["zstd", "-dc"], input=packed, capture_output=True, check=True).stdout:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


events = []
with open(sys.argv[1], encoding="utf-8") as profile:
    for record in map(json.loads, profile):
        if record["type"] == "slice" and record["use"] == "replayed":
            columns, count = list(numbers(base64.b64decode(record["events"]))), record["count"]
            for i in range(count):
                both, _, thread, thing, _ = columns[i:5 * count:count]
                events.append({"type": TYPES[both % 16 + both // 128 * 16], "detail": both % 128 // 16,
                               "thread": thread, "object": thing})
json.dump(events, sys.stdout)
