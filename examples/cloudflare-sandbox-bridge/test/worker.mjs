// The bundled Worker as it is deployed, but for `ctx.container`, which only Cloudflare and Docker can supply.
import bridge, { Sandbox as RealSandbox } from "../dist/index.js";

export default bridge;

export class Sandbox extends RealSandbox {
  constructor(ctx, env) {
    const container = {
      running: false,
      start: () => void (container.running = true),
      signal: () => void (container.running = false),
      monitor: () => new Promise(() => {}),
      getTcpPort: (port) => ({
        fetch(url, init) {
          const request = new Request(url, init);
          request.headers.set("X-Container", ctx.id.name);
          request.headers.set("X-Port", port);
          return env.CONTAINERS.fetch(request);
        },
      }),
    };
    super(Object.defineProperty(ctx, "container", { value: container }), env);
  }
}
