"""Runs its arguments on a new pseudo-terminal, and times how long a key takes to come back.

The program must print "ready", and then send back each key. For each line "COUNT PAUSE_MS" on stdin, this types that
many keys, each after that pause, and prints their times in milliseconds on one line. At the end of stdin it types
Ctrl-C, and waits for the program to end.
"""

import fcntl
import os
import pty
import signal
import struct
import sys
import termios
import time

KEYS = b"abcdefghijklmnopqrstuvwxyz"
TIMEOUT_SECONDS = 120

pid, terminal = pty.fork()
if pid == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    os.execvpe(sys.argv[1], sys.argv[1:], {**os.environ, "TERM": "xterm"})


def time_key(key):
    start = time.perf_counter()
    os.write(terminal, key)
    echo = os.read(terminal, 4096)
    millis = (time.perf_counter() - start) * 1000
    if echo != key:
        sys.exit(f"{key} came back as {echo}")
    return millis


signal.alarm(TIMEOUT_SECONDS)
shown = b""
while not shown.endswith(b"ready"):
    try:
        shown += os.read(terminal, 4096)
    except OSError:
        sys.exit(f"The program ended with: {shown}")
print("ready", flush=True)

for line in sys.stdin:
    signal.alarm(TIMEOUT_SECONDS)
    count, pause = map(int, line.split())
    times = []
    for i in range(count):
        if pause:
            time.sleep(pause / 1000)
        times.append(time_key(bytes([KEYS[i % len(KEYS)]])))
    print(*times, flush=True)

os.write(terminal, b"\x03")
os.waitpid(pid, 0)
