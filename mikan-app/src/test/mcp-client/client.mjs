// Connects a script to mikan's MCP server with the official client. The script's arguments say how:
//
//   node SCRIPT handshake|stateless CONVERSATION_URL [COMMAND...]
//
// With a command it speaks on that process's stdio, and uses the URL only to look on.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

const [era, conversation, command, ...args] = process.argv.slice(2);
const stateless = era === "stateless";
const bearer = (token) => ({ Authorization: `Bearer ${token}` });

export async function operator(method, path, body) {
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

export async function until(what, condition) {
  for (const deadline = Date.now() + 45_000; !(await condition()); await sleep(50)) {
    assert.ok(Date.now() < deadline, `Gave up waiting until ${what}`);
  }
}

export function call(name, input, options) {
  const request = { name, arguments: input };
  return stateless ? client.callTool(request, options) : client.callTool(request, undefined, options);
}

export async function text(name, input, isError = false) {
  const result = await call(name, input);
  assert.equal(result.isError, isError, result.content[0].text);
  return result.content[0].text;
}

await operator("PUT", "/vault/env/API_KEY", "hunter2-secret-value");
export const client = await connect();
