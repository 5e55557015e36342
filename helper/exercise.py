"""Takes a build of the helper through each of its jobs, in a network namespace of its own.

    unshare --map-root-user python3 exercise.py [EMULATOR] HELPER

mikan-core's tests do far more, but only with the build for the machine's own processor.
Joining another network is left out, because qemu-user does not know the ioctl NS_GET_USERNS.
"""
import ctypes
import fcntl
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile

READY, OPEN, DATA, CREDIT, END, RESET, CLOSE, RELEASED, QUERY, ANSWER, PING, LISTEN, STOP, REPLY = range(1, 15)
CONNECT, CONNECTED, REFUSED, RESIZE, EXIT = range(15, 20)
ENTRY, CONTENT, LEAVE, CHUNK, BEGIN, KNOWN, SCAN, BUILD, SYNC, SWAP, REMOVE, IS_EMPTY, DONE = range(64, 77)
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
WINDOW = 1 << 20


def send(kind, number=0, payload=b''):
    helper.stdin.write(struct.pack('>HHI', kind, number, len(payload)) + payload)
    helper.stdin.flush()


def expect(kind, number=0):
    while True:
        found_kind, found_number, length = struct.unpack('>HHI', helper.stdout.read(8))
        payload = helper.stdout.read(length)
        if found_kind != CREDIT:
            assert (found_kind, found_number) == (kind, number), (found_kind, found_number)
            return payload


def connect(address, port):
    program = socket.create_connection((address, port))
    assert expect(OPEN) == socket.inet_aton(address) + struct.pack('>H', port)
    return program


def is_reset(program):
    try:
        program.recv(1)
    except ConnectionResetError:
        return True
    return False


assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack('16sH22x', b'lo', IFF_UP))
# Small socket buffers, so that the helper must keep a backlog.
with open('/proc/sys/net/ipv4/tcp_wmem', 'w') as setting:
    setting.write('4096 16384 65536')

helper = subprocess.Popen(sys.argv[1:] + ['relay'], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
assert expect(READY, 1) == struct.pack('>I', helper.pid)
send(PING)
expect(REPLY, 1)

asker = socket.socket(type=socket.SOCK_DGRAM)
asker.sendto(b'query', ('127.0.0.1', 53))
query = expect(QUERY)
assert query[6:] == b'query'
send(ANSWER, 0, query[:6] + b'answer')
assert asker.recv(100) == b'answer'

program = connect('127.77.0.1', 443)
program.send(b'request')
program.shutdown(socket.SHUT_WR)
assert expect(DATA) == b'request'
expect(END)
data = os.urandom(WINDOW)
send(DATA, 0, data)
send(CLOSE)
assert program.makefile('rb').read() == data
expect(RELEASED)

send(LISTEN, 0, socket.inet_aton('127.1.2.3') + struct.pack('>H', 5432))
expect(REPLY, 1)
program = connect('127.1.2.3', 5432)
send(RESET)
expect(RELEASED)
assert is_reset(program)

program = connect('127.77.0.1', 80)
send(STOP)
expect(REPLY, 1)
assert socket.socket().connect_ex(('127.77.0.1', 80)) != 0
helper.stdin.close()
assert helper.wait() == 0
assert is_reset(program)

helper = subprocess.Popen(sys.argv[1:] + ['ports'], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
expect(READY, 1)
send(CONNECT, 3000, b'abcd')
assert expect(REFUSED) == b'abcd'
for family, address in (socket.AF_INET, '127.0.0.1'), (socket.AF_INET6, '::1'):
    with socket.create_server((address, 3000), family=family) as server:
        send(CONNECT, 3000, b'efgh')
        assert expect(CONNECTED) == b'efgh'
        program = server.accept()[0]
        send(DATA, 0, b'request')
        assert program.recv(100) == b'request'
        send(RESET)
        expect(RELEASED)
helper.stdin.close()
assert helper.wait() == 0


def read_line():
    line = b''
    while not line.endswith(b'\n'):
        line += expect(DATA)
    return line


script = 'stty -echo; stty size; read -r word; echo $word $(stty size); read -r word; exit 7'
command = sys.argv[1:] + ['terminal', '80', '24', '/bin/sh', '-c']
helper = subprocess.Popen(command + [script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
expect(READY, 1)
assert read_line() == b'24 80\r\n'
send(RESIZE, 0, struct.pack('>HH', 100, 30))
send(DATA, 0, b'typed\r')
assert read_line() == b'typed 30 100\r\n'
send(DATA, 0, b'\r')
assert expect(EXIT) == struct.pack('>I', 7)
helper.stdin.close()
assert helper.wait() == 0

helper = subprocess.Popen(command + ['echo $$; exec sleep 300'], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
expect(READY, 1)
program = int(read_line())
helper.stdin.close()
assert helper.wait() == 0
assert not os.path.exists(f'/proc/{program}')


def ask(kind, *names):
    """Sends a request about the trees, and returns the frames that come before its end."""
    send(kind, 0, b'\0'.join((parent.encode(), *names)) + b'\0' * (5 - len(names)))
    frames = b''
    while True:
        header = helper.stdout.read(8)
        found_kind, _, length = struct.unpack('>HHI', header)
        payload = helper.stdout.read(length)
        if found_kind == DONE:
            return frames
        assert found_kind < DONE, payload
        frames += header + payload


def describe(tree):
    script = "find . -printf '%p %M %n %T@ %l\\n' | sort; cksum inner/file sparse"
    return subprocess.check_output(script, shell=True, cwd=f'{parent}/{tree}')


with tempfile.TemporaryDirectory() as parent:
    script = """mkdir -p saved/inner live; echo old > live/gone; cd saved
        echo text > inner/file; chmod 751 inner/file; ln inner/file second; ln -s /etc link
        truncate -s 5M sparse; echo end >> sparse"""
    subprocess.check_call(script, shell=True, cwd=parent)
    helper = subprocess.Popen(sys.argv[1:] + ['trees'], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=parent)
    ask(BEGIN)
    records = ask(SCAN, b'saved')
    ask(BUILD, b'new', b'live', b'links')
    helper.stdin.write(records)
    ask(SYNC, b'new')
    ask(SWAP, b'new', b'live', b'old')
    ask(REMOVE, b'old')
    ask(REMOVE, b'links')
    helper.stdin.close()
    assert helper.wait() == 0
    assert sorted(os.listdir(parent)) == ['live', 'saved']
    assert describe('live') == describe('saved')
    assert os.stat(f'{parent}/live/sparse').st_blocks < 1024

with tempfile.TemporaryDirectory() as parent:
    os.mkdir(f'{parent}/inner')
    helper = subprocess.Popen(sys.argv[1:] + ['watch-tree', parent], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    expect(READY, 1)
    os.symlink('nowhere', f'{parent}/inner/link')
    assert expect(DATA, 1) == bytes(4) + b'inner/link'
    helper.stdin.close()
    assert helper.wait() == 0


def await_mark(words):
    """Returns the output before the mark, and the mark's number."""
    seen = b''
    while not (found := re.search(rb'\xffTOKEN\w\w' + words + rb' ?(\d*)\n$', seen)):
        seen += helper.stdout.readline() or sys.exit(f'no mark {words} in {seen}')
    return seen[:found.start()], found[1]


def request(text):
    helper.stdin.write(text)
    helper.stdin.flush()


subprocess.check_call(sys.argv[1:] + ['can-supervise'])
helper = subprocess.Popen(sys.argv[1:] + ['supervise', ''], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, env={**os.environ, 'MIKAN_SUPERVISOR': 'TOKEN n1 \n'})
request(b'begin ' + await_mark(b'ready')[1] + b' tag\nscript 1\necho out; exit 3\n')
assert await_mark(b'end-both') == (b'out\n', b'3')
request(b'done\nnext n2\n')
request(b'begin ' + await_mark(b'ready-both')[1] + b' tag\nscript 1\necho up; sleep 300\n')
assert helper.stdout.readline() == b'up\n'
request(b'stop\n')
await_mark(b'stopped')
helper.stdin.close()
assert helper.wait() == 0

with tempfile.TemporaryDirectory() as parent:
    helper = subprocess.Popen(sys.argv[1:] + ['launch', 'socket'], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=parent)
    assert helper.stdout.readline() == b'ready\n'
    # The first connection begins a set that is never finished.
    streams = [socket.socket(socket.AF_UNIX) for _ in range(4)]
    for stream, which in zip(streams, [0, 0, 1, 2]):
        stream.connect(f'/proc/{helper.pid}/fd/4')
        stream.send(bytes([which]))
    streams[1].send(b'echo out; echo err >&2; exit\n')
    assert [stream.recv(100) for stream in streams] == [b'', b'', b'out\n', b'err\n']
    helper.stdin.close()
    assert helper.wait() == 0
