// Does a piece of work through mikan's MCP server, and fails on any surprise. client.mjs has the arguments.
// The settings must give 48m of memory and allow 256m.
import assert from "node:assert/strict";
import { call, client, operator, text, until } from "./client.mjs";

await until("connecting has warmed the sandbox", async () => (await operator("GET", "")).state === "running");
const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name), ["bash", "read", "write", "edit", "job", "sandbox", "terminal", "preview"]);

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
