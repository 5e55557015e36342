// Stand-ins for Cloudflare's containers: a bubblewrap sandbox for each name, with its own processes, files and network.
// One starts at its first request, and starts empty again after it is killed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { Agent, createServer, request as send } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";

const root = new URL("..", import.meta.url).pathname;
const containers = new Map();
const agent = new Agent({ keepAlive: true });

function start(name) {
  const run = mkdtempSync(join(tmpdir(), "mikan-container-"));
  const system = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives"].filter(existsSync);
  const child = spawn(
    "bwrap",
    [
      ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"],
      system.map((path) => ["--ro-bind", path, path]),
      ["/workspace", "/root", "/tmp"].map((path) => ["--tmpfs", path]),
      ["--bind", run, "/run/control", "--ro-bind", process.execPath, "/opt/node/node"],
      ["--ro-bind", `${root}test/control.mjs`, "/opt/control.mjs"],
      // What the Dockerfile copies.
      ["--ro-bind", `${root}container/relay.mjs`, "/opt/mikan/relay.mjs"],
      ["--ro-bind", `${root}node_modules/ws`, "/opt/mikan/node_modules/ws"],
      ["--chdir", "/", "/opt/node/node", "/opt/control.mjs", "/run/control/socket"],
    ].flat(2),
    { env: { HOME: "/root", PATH: "/usr/bin:/bin:/usr/sbin:/sbin:/opt/node" }, stdio: ["ignore", "pipe", "inherit"] },
  );
  const gone = once(child, "close").then(() => {
    containers.delete(name);
    rmSync(run, { recursive: true, force: true });
  });
  const socket = Promise.race([once(child.stdout, "data"), gone]).then(() => join(run, "socket"));
  const kill = () => {
    child.kill("SIGKILL");
    return gone;
  };
  return { socket, kill };
}

/** The path of the socket on which the container's control.mjs listens. */
function socketOf(name) {
  if (!containers.has(name)) containers.set(name, start(name));
  return containers.get(name).socket;
}

/** Begins a request to a container. */
export async function requestTo(name, options) {
  return send({ ...options, agent, socketPath: await socketOf(name) });
}

export function killAll() {
  return Promise.all([...containers.values()].map((container) => container.kill()));
}

/** Passes each request to the container that its X-Container header names. */
export function createContainerServer() {
  return createServer(async (request, response) => {
    const url = new URL(request.url, "http://localhost");
    if (url.pathname === "/kill") {
      await (url.searchParams.has("name") ? containers.get(url.searchParams.get("name"))?.kill() : killAll());
      return response.end();
    }
    const { method, headers } = request;
    const inner = await requestTo(headers["x-container"], { method, path: request.url, headers });
    inner.on("response", (reply) => pipeline(reply, response.writeHead(reply.statusCode, reply.headers), () => {}));
    inner.on("error", () => response.destroy());
    request.pipe(inner);
  }).on("upgrade", async (request, socket) => {
    socket.on("error", () => {});
    splice(request, socket, connect(await socketOf(request.headers["x-container"])));
  });
}

function splice(request, outer, inner) {
  const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
  inner.write(`GET ${request.url} HTTP/1.1\r\n${headers.join("")}\r\n`);
  pipeline(outer, inner, outer, () => outer.destroy());
}
