// Serves two bridges on loopback for mikan's tests, prints their addresses as JSON, and ends when its stdin does.
// `worker` is the bundle in dist/ under workerd, SDK included. `original` has only the two routes of mikan 0.5.3's
// bridge. Both run commands in the stand-in containers, which `POST containers/kill?name=ID` ends.
import { once } from "node:events";
import { Miniflare } from "miniflare";
import { createContainerServer, killAll } from "./containers.mjs";
import { createOriginalBridge } from "./original-bridge.mjs";

const token = process.env.BRIDGE_TOKEN;
const root = new URL("..", import.meta.url).pathname;

async function listen(server) {
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

const containers = await listen(createContainerServer());
const original = await listen(createOriginalBridge(token));
const miniflare = new Miniflare({
  host: "127.0.0.1",
  port: 0,
  modulesRoot: root,
  modules: ["test/worker.mjs", "dist/index.js"].map((path) => ({ type: "ESModule", path: root + path })),
  compatibilityDate: "2026-04-26",
  compatibilityFlags: ["nodejs_compat"],
  bindings: { BRIDGE_TOKEN: token, SLEEP_AFTER: "10m", SANDBOX_LOG_LEVEL: "error" },
  durableObjects: { Sandbox: { className: "Sandbox", useSQLite: true } },
  serviceBindings: { CONTAINERS: { external: { address: containers, http: {} } } },
  // Nothing is fetched from outside: neither Miniflare's request metadata nor anything that the Worker asks for.
  cf: false,
  outboundService: () => new Response("The tests have no network", { status: 502 }),
  handleRuntimeStdio: (...streams) => streams.forEach((stream) => stream.pipe(process.stderr)),
});

const worker = (await miniflare.ready).origin;
console.log(JSON.stringify({ worker, original: `http://${original}`, containers: `http://${containers}` }));
await once(process.stdin.resume(), "end");
await killAll();
await miniflare.dispose();
process.exit();
