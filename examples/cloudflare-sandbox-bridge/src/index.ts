// The bridge between mikan and Cloudflare sandboxes. docs/modes/cloudflare.md in mikan describes the routes.
import { getSandbox, type Sandbox } from "@cloudflare/sandbox";
import { BadRequest, readExecCall, readSandboxId } from "./requests";
import { openShell, SHELL_PROTOCOL } from "./shell";

export { Sandbox } from "@cloudflare/sandbox";

interface Env {
  Sandbox: DurableObjectNamespace<Sandbox>;
  /** A secret. Without it, anyone who knows the Worker's address can run commands. */
  BRIDGE_TOKEN?: string;
  /** How long a sandbox outlives its last request, such as "10m". Its files and jobs end with it. */
  SLEEP_AFTER?: string;
}

export default {
  async fetch(request, env) {
    try {
      return (await isAuthorized(request, env)) ? await route(request, env) : failure(401, "The bearer token is wrong");
    } catch (error) {
      return failure(error instanceof BadRequest ? 400 : 500, error instanceof Error ? error.message : String(error));
    }
  },
} satisfies ExportedHandler<Env>;

async function route(request: Request, env: Env): Promise<Response> {
  const url = new URL(request.url);
  switch (`${request.method} ${url.pathname}`) {
    case "GET /health":
      return Response.json({ ok: true, shell: SHELL_PROTOCOL });
    case "POST /exec": {
      const { sandboxId, command, options } = await readExecCall(request);
      const { stdout, stderr, exitCode } = await sandboxFor(sandboxId, env).exec(command, options);
      return Response.json({ stdout, stderr, code: exitCode });
    }
    case "GET /shell":
      if (request.headers.get("Upgrade")?.toLowerCase() !== "websocket") {
        return failure(426, "/shell is a WebSocket");
      }
      return openShell(sandboxFor(readSandboxId(url.searchParams.get("sandboxId")), env));
    default:
      return failure(404, "The routes are GET /health, POST /exec and GET /shell");
  }
}

function sandboxFor(id: string, env: Env): Sandbox {
  // In the default session, a timeout leaves the process running and `exit` ends the shell for later commands.
  return getSandbox(env.Sandbox, id, { enableDefaultSession: false, sleepAfter: env.SLEEP_AFTER });
}

async function isAuthorized(request: Request, env: Env): Promise<boolean> {
  const token = env.BRIDGE_TOKEN?.trim();
  if (!token) return true;
  // Hashes have one length, so the comparison's time tells nothing about the token.
  const hash = (text: string) => crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return crypto.subtle.timingSafeEqual(
    await hash(request.headers.get("Authorization") ?? ""),
    await hash(`Bearer ${token}`),
  );
}

function failure(status: number, error: string): Response {
  return Response.json({ error }, { status });
}
