// A bridge with only GET /health and POST /exec. As in the SDK's default session, a sandbox runs one call at a time,
// and nothing ends a call at its timeout.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { requestTo } from "./containers.mjs";

const turns = new Map();

async function execute({ sandboxId, command, cwd, env }) {
  const request = await requestTo(sandboxId, { method: "POST", path: "/api/execute" });
  const [response] = await once(request.end(JSON.stringify({ command, cwd, env })), "response");
  const { stdout, stderr, exitCode, message } = await json(response);
  return response.statusCode === 200 ? [200, { stdout, stderr, code: exitCode }] : [500, { error: message }];
}

async function answer(request, token) {
  if (request.url === "/health") return [200, { ok: true }];
  if (request.url !== "/exec") return [404, { error: "No such route" }];
  const call = await json(request);
  if (request.headers.authorization !== `Bearer ${token}`) return [401, { error: "Wrong token" }];
  if (!call.sandboxId || !call.command) return [400, { error: "Name a sandboxId and a command" }];
  const turn = Promise.allSettled([turns.get(call.sandboxId)]).then(() => execute(call));
  turns.set(call.sandboxId, turn);
  return turn;
}

export function createOriginalBridge(token) {
  return createServer(async (request, response) => {
    const [status, body] = await answer(request, token).catch((error) => [500, { error: error.message }]);
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
  });
}
