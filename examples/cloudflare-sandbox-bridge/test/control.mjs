// Runs inside a stand-in container in place of the SDK's container server, with the few routes that the bridge uses.
// Like the real one, it gives a command no stdin and returns its output as UTF-8 text. Usage: node control.mjs SOCKET
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { buffer, json } from "node:stream/consumers";

function bash({ command, cwd = "/workspace", env, timeoutMs }, output) {
  const options = { cwd, env: { ...process.env, ...env }, timeout: timeoutMs, detached: true };
  return spawn("bash", ["-c", command], { ...options, stdio: ["ignore", output, output] });
}

async function answer(request) {
  if (request.url === "/api/execute") {
    const call = await json(request);
    const child = bash(call, "pipe");
    const [stdout, stderr, [code]] = await Promise.all([buffer(child.stdout), buffer(child.stderr), once(child, "exit")]);
    const exitCode = code ?? 137;
    return { success: exitCode === 0, exitCode, stdout: `${stdout}`, stderr: `${stderr}`, command: call.command };
  }
  if (request.url === "/api/process/start") {
    const call = await json(request);
    return { success: true, processId: randomUUID(), pid: bash(call, "ignore").pid, command: call.command };
  }
  return { success: true, version: "0.12.10" };
}

process.title = "control";
createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const body = await answer(request).catch((error) => {
    response.statusCode = 500;
    return { code: "COMMAND_EXECUTION_ERROR", message: error.message, context: {}, httpStatus: 500 };
  });
  response.setHeader("Content-Type", "application/json").end(JSON.stringify(body));
})
  .on("upgrade", (request, outer) => {
    // The Worker must keep its token to itself, and every test of a shell fails if it does not.
    if (request.headers.authorization) return outer.destroy();
    const inner = connect({ host: "127.0.0.1", port: Number(request.headers["x-port"]), noDelay: true });
    const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    inner.write(`GET ${request.url} HTTP/1.1\r\n${headers.join("")}\r\n`);
    pipeline(outer, inner, outer, () => outer.destroy());
  })
  .listen(process.argv[2], () => console.log("listening"));
