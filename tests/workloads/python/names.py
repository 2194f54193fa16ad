"""Spins inside functions whose names have characters of each width, and lengths around the most that is checked."""
NAMES = ["größe", "計算", "𠮷田", "a" * 255, "b" * 256, "c" * 300]
BODIES = [f"{name}()" for name in NAMES[1:]] + ["sum(range(10_000))"]

for name, body in zip(NAMES, BODIES):
    exec(compile(f"def {name}():\n    {body}\n", f"{name}.py", "exec"))
while True:
    globals()[NAMES[0]]()
