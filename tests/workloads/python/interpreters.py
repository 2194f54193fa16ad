"""Works and sleeps in a second interpreter, which a thread enters from the first."""
import sys, threading

try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

PROGRAM = """
import time
def nap():
    time.sleep(0.002)
def inside():
    for i in range(50000):
        pass
while True:
    inside()
    nap()
"""
PROGRAM = f"exec(compile({PROGRAM!r}, 'second.py', 'exec'))"
second = interpreters.create()
print("ready", flush=True)
if sys.argv[1:] == ["thread"]:
    threading.Thread(target=interpreters.run_string, args=(second, PROGRAM)).start()
else:
    interpreters.run_string(second, PROGRAM)
