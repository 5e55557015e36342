import assert from 'node:assert/strict';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { ALL_TRAFFIC } from 'e2b';
import { create, output, server } from './fixture.mjs';
import { eventually } from './server.mjs';

const hasOnlyLoopback = async (sandbox) => (await output(sandbox, 'tail -n +2 /proc/net/route')) === '';

/** Which of the hosts a, b and c answer. It asks only where nothing can leave the machine. */
async function reachable(sandbox) {
  assert.ok(await hasOnlyLoopback(sandbox));
  const script = String.raw`for name in a b c; do
    (exec 3<>/dev/tcp/$name.example.test/80; printf "GET / HTTP/1.0\r\nHost: $name.example.test\r\n\r\n" >&3; cat <&3) |
      grep -q "hello from $name" && printf $name
  done 2>/dev/null; :`;
  return output(sandbox, script);
}

function visit(host, headers = {}) {
  return new Promise((resolve, reject) => {
    const answer = async (reply) => resolve({ status: reply.statusCode, body: await text(reply) });
    http.get(`${server.url}/page`, { headers: { host, ...headers } }, answer).on('error', reject);
  });
}

async function serve(sandbox) {
  await sandbox.files.write('page', 'from the sandbox');
  const options = { background: true, timeoutMs: 0 };
  const command = await sandbox.commands.run('python3 -m http.server -b 127.0.0.1 3000', options);
  await eventually(() => command.stdout.includes('Serving'));
}

export function network() {
  describe('the network', { concurrency: 3 }, () => {
    test('an open one is filtered or taken away, and then given back', async (t) => {
      const network = { allowOut: ['a.example.test'], denyOut: [ALL_TRAFFIC] };
      const sandbox = await create(t, { template: 'base', network });
      assert.equal(await reachable(sandbox), 'a');
      assert.deepEqual((await sandbox.getInfo()).network.allowOut, network.allowOut);

      const command = await sandbox.commands.run('sleep 300', { background: true });
      await sandbox.updateNetwork({ allowOut: ['b.example.test'] });
      assert.equal(await reachable(sandbox), 'b');
      assert.deepEqual(
        (await sandbox.commands.list()).map(({ pid }) => pid),
        [command.pid],
      );

      await sandbox.updateNetwork({ allowInternetAccess: false });
      await assert.rejects(command.wait(), /restarted for its new network/);
      assert.equal(await reachable(sandbox), '');
      await sandbox.updateNetwork({});
      assert.equal(await hasOnlyLoopback(sandbox), false);
    });

    test('allowInternetAccess: false leaves none, in a fork too', async (t) => {
      const sandbox = await create(t, { template: 'base', allowInternetAccess: false });
      assert.equal(await reachable(sandbox), '');
      assert.equal((await sandbox.getInfo()).allowInternetAccess, false);
      const [fork] = await sandbox.fork();
      t.after(() => fork.kill());
      assert.equal(await reachable(fork), '');
    });

    test("a list only narrows the operator's settings", async (t) => {
      const network = { allowOut: ['b.example.test', 'c.example.test'] };
      const filtered = await create(t, { template: 'filtered', network });
      assert.equal(await reachable(filtered), 'b');
      await filtered.updateNetwork({ allowOut: [ALL_TRAFFIC] });
      assert.equal(await reachable(filtered), 'ab');
      assert.equal(await reachable(await create(t, { network, allowInternetAccess: true })), '');
    });

    test('getHost leads to a port until the sandbox ends', async (t) => {
      const sandbox = await create(t);
      await serve(sandbox);
      const host = sandbox.getHost(3000);
      assert.equal(host, `3000-${sandbox.sandboxId}.example.com`);
      assert.deepEqual(await visit(host), { status: 200, body: 'from the sandbox' });
      assert.equal((await visit(sandbox.getHost(3001))).status, 502);
      assert.equal((await visit(`3000-${'0'.repeat(32)}.example.com`)).status, 404);
      await sandbox.kill();
      assert.equal((await visit(host)).status, 404);
    });

    test('ports that are not public need the traffic token', async (t) => {
      const sandbox = await create(t, { network: { allowPublicTraffic: false } });
      await serve(sandbox);
      const host = sandbox.getHost(3000);
      assert.equal((await visit(host)).status, 404);
      assert.equal((await visit(host, { 'e2b-traffic-access-token': sandbox.trafficAccessToken })).status, 200);
    });

    if (server.mode === 'local') {
      test("getHost never leads to the host's own ports", async (t) => {
        const sandbox = await create(t, { template: 'base' });
        assert.equal((await visit(sandbox.getHost(server.port))).status, 403);
      });
    }
  });
}
