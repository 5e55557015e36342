// What the suites share: one server, a web host on loopback, and the means to use them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { after, before } from 'node:test';
import { Sandbox } from 'e2b';
import { Server } from './server.mjs';

const [program, mode, directory] = process.argv.slice(2);

const web = http.createServer((request, response) => response.end(`hello from ${request.headers.host}`));
await once(web.listen(0, '127.0.0.1'), 'listening');
web.unref();
const names = ['a.example.test', 'b.example.test', 'c.example.test'];

export const server = new Server(program, mode, directory, {
  // An E2B sandbox must not get this.
  image: { workspaceMount: 'full' },
  egress: {
    allow: names.slice(0, 2),
    hosts: Object.fromEntries(names.map((name) => [name, `127.0.0.1:${web.address().port}`])),
  },
  templates: {
    offline: { network: 'none', env: { FROM_TEMPLATE: 'offline' } },
    filtered: { network: 'filtered' },
    drowsy: { network: 'none', idleTimeout: '6s', disk: '16m' },
  },
});

/** Long enough for a machine that is busy with other tests. */
export const LONG = 600_000;

/** A sandbox that is killed when the test ends. It is offline unless the options say otherwise, which starts fastest. */
export async function create(test, options = {}) {
  const sandbox = await Sandbox.create({ template: 'offline', timeoutMs: LONG, ...options });
  test.after(() => sandbox.kill());
  return sandbox;
}

/** Gives the result one sandbox for a whole suite. */
export function shareSandbox(receive) {
  let sandbox;
  before(async () => {
    sandbox = await Sandbox.create('offline', { timeoutMs: LONG, envs: { SHARED: 'from the sandbox' } });
    receive(sandbox);
  });
  after(() => sandbox.kill());
}

export async function output(sandbox, command, options) {
  return (await sandbox.commands.run(command, options)).stdout;
}

/** The promise must fail with exactly this class of the SDK's, and these words. */
export function rejects(promise, type, words = /./) {
  return assert.rejects(promise, (error) => {
    assert.equal(error.constructor.name, type.name, error.message);
    assert.match(error.message, words);
    return true;
  });
}

/** Calls envd without the SDK. */
export function envd(sandbox, path, body, headers = {}) {
  return fetch(`${server.url}/e2b/envd${path}`, {
    method: 'POST',
    body: typeof body === 'string' ? body : JSON.stringify(body),
    headers: {
      'Content-Type': 'application/json',
      'E2b-Sandbox-Id': sandbox.sandboxId,
      'X-Access-Token': sandbox.envdAccessToken,
      ...headers,
    },
  });
}

/** The id of a sandbox's conversation. */
export async function conversationOf(sandbox) {
  const reply = await fetch(`${server.url}/e2b/sandboxes/${sandbox.sandboxId}`, {
    headers: { 'X-API-Key': process.env.E2B_API_KEY },
  });
  return (await reply.json()).clientID;
}

/** Calls mikan's own API as the operator. */
export function operator(method, path, body) {
  return fetch(`${server.url}${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: { Authorization: `Bearer ${server.read('api-token')}` },
  });
}
