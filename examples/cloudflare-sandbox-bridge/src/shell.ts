// Connects a caller to container/relay.mjs. The SDK's own exec has no stdin and returns text, not bytes.
import type { Sandbox } from "@cloudflare/sandbox";

export const SHELL_PROTOCOL = 1;

const PORT = 47913;
const RELAY = `node /opt/mikan/relay.mjs ${PORT}`;
const LISTENS = `bash -c ': <>/dev/tcp/127.0.0.1/${PORT}' 2>/dev/null`;
const SOON_LISTENS = `for try in $(seq 600); do ${LISTENS} && break; sleep 0.05; done; ${LISTENS}`;

export async function openShell(sandbox: Sandbox): Promise<Response> {
  // Asking also wakes the container. If two callers both start a relay, the second finds the port taken and exits.
  if (!(await sandbox.exec(LISTENS)).success) {
    await sandbox.startProcess(RELAY);
    if (!(await sandbox.exec(SOON_LISTENS)).success) {
      throw new Error("The shell relay did not start. Build the container from this Worker's Dockerfile");
    }
  }
  // A new request, because the caller's holds the bridge token, which opens every sandbox.
  const upgrade = new Request("http://sandbox/shell", { headers: { Upgrade: "websocket", Connection: "Upgrade" } });
  const response = await sandbox.wsConnect(upgrade, PORT);
  if (response.webSocket === null) {
    await response.body?.cancel();
    throw new Error(`The sandbox answered ${response.status} instead of opening a shell`);
  }
  return response;
}
