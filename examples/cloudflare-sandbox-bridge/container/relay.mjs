// Runs inside the sandbox: each WebSocket is the three streams of one `sh`. Usage: node relay.mjs PORT
//
// A message is one byte for its kind, and then data. A Worker buffers whatever it is sent, so neither side has more
// than WINDOW bytes of data under way, and a CREDIT message gives room back. An empty credit is a heartbeat.
import { spawn } from "node:child_process";
import { WebSocketServer } from "ws";

const [STDIN, STDOUT, STDERR, CREDIT] = [0, 1, 2, 3];
const WINDOW = 1 << 20;
const LONGEST_DATA = 64 << 10;
const SILENCE_MS = 60_000;
const LAST_WORDS_MS = 250;

// So that a command which ends all `node` processes leaves this one alone.
process.title = "mikan-relay";

new WebSocketServer({ port: Number(process.argv[2]), maxPayload: 1 + LONGEST_DATA })
  .on("connection", serve)
  .on("error", (error) => {
    console.error(error.message);
    process.exit(1);
  });

/** @param {import("ws").WebSocket} socket */
function serve(socket) {
  const shell = spawn("sh", { cwd: "/", detached: true });
  const silence = setTimeout(() => socket.terminate(), SILENCE_MS);
  let room = WINDOW;
  let written = 0;

  function sendOutput() {
    for (const [kind, stream] of /** @type {const} */ ([[STDERR, shell.stderr], [STDOUT, shell.stdout]])) {
      while (room > 0) {
        const data = stream.read(Math.min(room, LONGEST_DATA, stream.readableLength));
        if (data === null) break;
        room -= data.length;
        socket.send(Buffer.concat([Buffer.of(kind), data]));
      }
    }
  }

  /** @param {number} bytes */
  function sendCredit(bytes) {
    const message = Buffer.alloc(5, CREDIT);
    message.writeUInt32BE(bytes, 1);
    socket.send(message);
  }

  /** @param {Buffer} data */
  function takeInput(data) {
    shell.stdin.write(data, () => {
      written += data.length;
      if (written >= WINDOW / 4) {
        sendCredit(written);
        written = 0;
      }
    });
  }

  function closeAfterLastWords() {
    setTimeout(() => socket.close(1000), LAST_WORDS_MS);
  }

  socket.on("message", (/** @type {Buffer} */ message) => {
    silence.refresh();
    if (message[0] === STDIN) {
      takeInput(message.subarray(1));
    } else if (message[0] === CREDIT && message.length === 5) {
      const bytes = message.readUInt32BE(1);
      room += bytes;
      if (bytes === 0) sendCredit(0);
      else sendOutput();
    } else {
      socket.close(1002, "Unknown message");
    }
  });
  // The shell takes the end of its input as the order to end its command, and leaves background children alone.
  socket.on("close", () => {
    clearTimeout(silence);
    shell.stdin.end();
    shell.stdout.destroy();
    shell.stderr.destroy();
  });
  socket.on("error", () => socket.terminate());

  shell.on("error", () => socket.close(1011, "sh did not start"));
  // Not on "close": a dead shell's children may hold its output open.
  shell.on("exit", closeAfterLastWords);
  shell.stdin.on("error", closeAfterLastWords);
  shell.stdout.on("readable", sendOutput);
  shell.stderr.on("readable", sendOutput);
}
