"""stacks.py OBJECT: before Linux 6.13, a BPF program and all that it calls share 512 bytes of stack. A newer kernel
would not tell, and the guest's has no tracepoints on sockets."""
import re
import subprocess
import sys

LIMIT, GRAIN, INSTRUCTION = 512, 32, 8
listing = subprocess.check_output(["llvm-objdump", "-dr", "--no-print-imm-hex", sys.argv[1]], text=True)
frames, calls, names = {}, {}, {}
for section, text in re.findall(r"(?s)Disassembly of section (\S+):(.*?)(?=Disassembly of|$)", listing):
    for address, name, code in re.findall(r"(?s)\n(\w+) <((?!LBB)\w+)>:(.*?)(?=\n\w+ <(?!LBB)|$)", text):
        names[section, int(address, 16) // INSTRUCTION] = name
        offsets = re.findall(r"r10 - (\d+)", code) + [o for _, o in re.findall(r"(r\d) = r10\n(?:.*\n)*?.*\1 \+= -(\d+)", code)]
        frames[name] = -(-max(map(int, ["1", *offsets])) // GRAIN) * GRAIN
        # A function is called by its name, by its place, or by its distance. A callback's address is loaded.
        calls[name] = {int(offset) // INSTRUCTION for offset in re.findall(r"= (\d+) ll\n.*R_BPF_64_64\s+\.text", code)}
        for at, distance, symbol in re.findall(r"(\d+):\s+85 10 .*call (-?\d+)(?:\n.*R_BPF_64_32\s+(\S+))?", code):
            calls[name].add({".text": int(distance) + 1, "": int(at) + int(distance) + 1}.get(symbol, symbol))


def deepest(name):
    below = max((deepest(names.get((".text", callee), callee)) for callee in calls[name]), default=(0, []))
    return frames[name] + below[0], [f"{name} ({frames[name]})", *below[1]]


size, chain = max(map(deepest, frames))
if size > LIMIT:
    sys.exit(f"{size} bytes of stack, of at most {LIMIT}: {' > '.join(chain)}")
