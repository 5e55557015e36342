// Does a piece of work through mikan's MCP server, and fails on any surprise.
//
//   node work.mjs handshake|stateless CONVERSATION_URL [COMMAND...]
//
// With a command it speaks on that process's stdio, and uses the URL only to look on. The settings must give 48m of
// memory and allow 256m.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

const [era, conversation, command, ...args] = process.argv.slice(2);
const stateless = era === "stateless";
const bearer = (token) => ({ Authorization: `Bearer ${token}` });

async function operator(method, path, body) {
  const reply = await fetch(conversation + path, { method, body, headers: bearer(process.env.MIKAN_API_TOKEN) });
  assert.ok(reply.ok, `${method} ${path} gave ${reply.status}`);
  return reply.status === 204 ? undefined : reply.json();
}

async function connect() {
  const from = (path) =>
    import(stateless ? `@modelcontextprotocol/client${path === "stdio" ? "/stdio" : ""}` : `@modelcontextprotocol/sdk/client/${path}.js`);
  const { Client } = await from("index");
  const client = new Client({ name: "test", version: "1" }, stateless ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {});
  if (command) {
    const { StdioClientTransport } = await from("stdio");
    await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  } else {
    const { StreamableHTTPClientTransport } = await from("streamableHttp");
    const headers = bearer((await operator("POST", "/tokens")).token);
    await client.connect(new StreamableHTTPClientTransport(new URL(`${conversation}/mcp`), { requestInit: { headers } }));
  }
  return client;
}

async function until(what, condition) {
  for (const deadline = Date.now() + 45_000; !(await condition()); await sleep(50)) {
    assert.ok(Date.now() < deadline, `Gave up waiting until ${what}`);
  }
}

function call(name, input, options) {
  const request = { name, arguments: input };
  return stateless ? client.callTool(request, options) : client.callTool(request, undefined, options);
}

async function text(name, input, isError = false) {
  const result = await call(name, input);
  assert.equal(result.isError, isError, result.content[0].text);
  return result.content[0].text;
}

await operator("PUT", "/vault/env/API_KEY", "hunter2-secret-value");
const client = await connect();
await until("connecting has warmed the sandbox", async () => (await operator("GET", "")).state === "running");
const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name), ["bash", "read", "write", "edit", "job", "sandbox"]);

// Write a script, run it, edit it.
await text("write", { path: "bin/greet.sh", content: 'echo "hello, $1"\n' });
assert.equal(await text("bash", { command: "sh bin/greet.sh 世界" }), "hello, 世界\n");
await text("edit", { path: "bin/greet.sh", oldText: "hello", newText: "goodbye" });
assert.equal(await text("read", { path: "bin/greet.sh" }), 'echo "goodbye, $1"\n');
assert.match(await text("bash", { command: 'echo "${#API_KEY} $API_KEY"' }), /^20 (?!.*hunter2)/);

// A picture is an image, and long output is saved inside the sandbox.
const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
await text("bash", { command: `echo ${pixel} | base64 -d >pixel` });
assert.deepEqual((await call("read", { path: "pixel" })).content, [{ type: "image", data: pixel, mimeType: "image/png" }]);
const [, saved] = /All of it is in (\S+)/.exec(await text("bash", { command: "seq 9000" }));
assert.match(await text("read", { path: saved, offset: 4500, limit: 1 }), /^4500\n/);

// Start a job, read its output, end it.
const [, id] = /^Started job (\S+)\./.exec(await text("bash", { command: "sh bin/greet.sh job; sleep 300", background: true }));
assert.match(await text("job", { action: "output", id, wait: 45 }), /^goodbye, job\n/);
assert.match(await text("job", { action: "kill", id }), /was killed/);

// Run out of memory, raise it, and succeed.
const hungry = { command: "dd if=/dev/zero of=/dev/null bs=80M count=1 2>/dev/null" };
assert.match(await text("bash", hungry, true), /memory limit/);
assert.match(await text("sandbox", { action: "set", memory: "900g" }, true), /256m/);
assert.match(await text("sandbox", { action: "set", memory: "256m" }), /256m memory/);
await text("bash", hungry);

// Cancel a command, once its progress shows that it runs.
const sleeping = async () => /sleep 301/.test(await text("bash", { command: "ps" }));
const abort = new AbortController();
let progress;
const pending = call("bash", { command: "echo under way; sleep 301" }, { signal: abort.signal, onprogress: (step) => (progress = step) });
await until("progress is reported", () => progress?.message === "under way");
assert.ok(await sleeping());
abort.abort();
await assert.rejects(pending);
await until("a reply tells of the cancelled command", async () =>
  /given up by the client.*\nunder way\n/.test(await text("bash", { command: "true" })),
);
await until("the cancelled command is gone", async () => !(await sleeping()));

await client.close();
console.log("done");
