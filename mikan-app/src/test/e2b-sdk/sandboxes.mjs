import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  AuthenticationError,
  NotEnoughSpaceError,
  RateLimitError,
  Sandbox,
  SandboxError,
  SandboxNotFoundError,
  SandboxNotRunningError,
  Template,
  Volume,
} from 'e2b';
import { Sandbox as EarlierSandbox } from 'e2b-earlier';
import { conversationOf, create, envd, LONG, operator, output, rejects, server } from './fixture.mjs';
import { eventually } from './server.mjs';

const ids = (infos) => infos.map((info) => info.sandboxId);

export function sandboxes() {
  describe('sandboxes', { concurrency: 3 }, () => {
    test('one is created with variables, metadata and a template, and is described', async (t) => {
      const metadata = { 'a b&c': '蜜柑=%20+' };
      const sandbox = await create(t, { envs: { API_TOKEN: 'very-secret-value' }, metadata });
      assert.equal(
        await output(sandbox, 'echo $API_TOKEN $FROM_TEMPLATE $E2B_SANDBOX_ID # very-secret-value'),
        `very-secret-value offline ${sandbox.sandboxId}\n`,
      );
      const info = await sandbox.getInfo();
      assert.deepEqual([info.templateId, info.state, info.metadata], ['offline', 'running', metadata]);
      assert.ok(info.endAt - info.startedAt >= LONG && info.cpuCount >= 1 && info.memoryMB >= 16);
      assert.deepEqual(ids(await Sandbox.list({ query: { metadata } }).nextItems()), [sandbox.sandboxId]);
      assert.ok(await sandbox.isRunning());

      const audit = server.read('audit/audit.jsonl');
      assert.match(audit, /echo \$API_TOKEN/);
      for (const secret of ['very-secret-value', sandbox.sandboxId, sandbox.envdAccessToken]) {
        assert.ok(!audit.includes(secret));
      }

      const [metrics] = await sandbox.getMetrics();
      assert.ok(metrics.memUsed > 0 && metrics.memUsed < metrics.memTotal && metrics.diskTotal > 0);
      assert.deepEqual(await sandbox.getMetrics({ end: new Date(Date.now() - 60_000) }), []);
    });

    test('the list has filters, an order and pages', async (t) => {
      const metadata = { group: 'paged' };
      const made = [];
      for (const template of ['offline', 'offline', 'drowsy']) made.push(await create(t, { metadata, template }));
      await made[0].pause();
      const pages = Sandbox.list({ query: { metadata }, limit: 2 });
      assert.deepEqual(ids(await pages.nextItems()), ids([made[2], made[1]]));
      assert.deepEqual(ids(await pages.nextItems()), ids([made[0]]));
      assert.equal(pages.hasNext, false);

      const find = async (query, order) =>
        ids(await Sandbox.list({ query: { metadata, ...query }, order }).nextItems());
      assert.deepEqual(await find({}, 'asc'), ids(made));
      assert.deepEqual(await find({ state: ['paused'] }), ids([made[0]]));
      assert.deepEqual(await find({ template: 'drowsy' }), ids([made[2]]));
      assert.deepEqual(await find({ startedAfter: (await made[2].getInfo()).startedAt }), ids([made[2]]));
    });

    test('a kill ends what runs, and leaves nothing', async (t) => {
      const sandbox = await create(t, { envs: { A: 'value' } });
      const conversation = await conversationOf(sandbox);
      const command = await sandbox.commands.run("trap '' TERM; sleep 300", { background: true });
      const terminal = await sandbox.pty.create({ cols: 80, rows: 24, onData() {} });
      const watchEnded = Promise.withResolvers();
      await sandbox.files.watchDir('.', () => {}, { onExit: watchEnded.resolve });
      const stalled = new ReadableStream({ start: (stream) => stream.enqueue(new Uint8Array(10)) });
      const upload = assert.rejects(sandbox.files.write('never', stalled));
      await eventually(async () => (await output(sandbox, 'ls -A')).includes('.mikan-tmp-'));

      assert.equal(await sandbox.kill(), true);
      await rejects(command.wait(), SandboxNotRunningError);
      await rejects(terminal.wait(), SandboxNotRunningError);
      assert.ok((await watchEnded.promise) instanceof SandboxNotRunningError);
      await upload;
      assert.equal(await sandbox.kill(), false);
      assert.equal(await sandbox.isRunning(), false);
      await rejects(sandbox.commands.run('true'), SandboxNotRunningError);
      await rejects(sandbox.files.read('a'), SandboxNotRunningError);
      await rejects(sandbox.files.write('a', new Blob([new Uint8Array(20 << 20)])), SandboxNotRunningError);
      await rejects(sandbox.getInfo(), SandboxNotFoundError);
      await rejects(Sandbox.connect(sandbox.sandboxId), SandboxNotFoundError);
      assert.equal((await operator('POST', `/v1/conversations/${conversation}/exec`, { command: 'true' })).status, 404);
      assert.deepEqual(
        server.paths().filter((path) => path.includes(conversation)),
        [],
      );
    });

    test('connecting only lengthens a lifetime, and its end purges the sandbox', async (t) => {
      const sandbox = await create(t);
      const conversation = await conversationOf(sandbox);
      const end = async () => (await sandbox.getInfo()).endAt.getTime();
      const first = await end();
      await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 1000 });
      assert.equal(await end(), first);
      await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 2 * LONG });
      assert.ok((await end()) >= first + LONG);
      await sandbox.setTimeout(1000);
      await eventually(() => !server.paths().some((path) => path.includes(conversation)));
      await rejects(sandbox.setTimeout(LONG), SandboxNotFoundError);
    });

    test('a pause keeps files and not processes', async (t) => {
      const sandbox = await create(t, { envs: { KEPT: 'variable' } });
      await sandbox.files.write('note', 'kept');
      await sandbox.commands.run('sleep 300', { background: true });
      assert.equal(await sandbox.pause(), true);
      assert.equal(await sandbox.pause(), false);
      assert.equal((await sandbox.getInfo()).state, 'paused');
      assert.equal(await sandbox.isRunning(), false);
      await rejects(sandbox.commands.run('true'), SandboxNotRunningError);

      const resumed = await Sandbox.connect(sandbox.sandboxId);
      assert.equal(await output(resumed, 'cat note; echo $KEPT; grep -lx sleep /proc/*/comm || :'), 'keptvariable\n');
      assert.deepEqual(await resumed.commands.list(), []);
    });

    test('a lifetime can end in a pause, and a request then resumes it', async (t) => {
      const sandbox = await create(t, { lifecycle: { onTimeout: 'pause', autoResume: true } });
      await sandbox.files.write('note', 'kept');
      await sandbox.setTimeout(1);
      await eventually(async () => (await sandbox.getInfo()).state === 'paused');
      assert.equal(await sandbox.files.read('note'), 'kept');
      assert.equal((await sandbox.getInfo()).state, 'running');
    });

    test('it is not stopped for being idle before its lifetime ends', async (t) => {
      const sandbox = await create(t, { template: 'drowsy' });
      const pid = (await output(sandbox, 'nohup sleep 300 >/dev/null 2>&1 & echo $!')).trim();
      await sleep(10_000);
      assert.equal(await output(sandbox, `cat /proc/${pid}/comm`), 'sleep\n');
    });

    test("the operator's limits give the SDK's exceptions, and the operator's purge ends it", async (t) => {
      const sandbox = await create(t, { template: 'drowsy' });
      for (let count = 0; count < 16; count++) await sandbox.files.watchDir('/tmp', () => {}, { timeoutMs: 0 });
      await rejects(
        sandbox.files.watchDir('/tmp', () => {}),
        RateLimitError,
        /16 watches/,
      );
      await sandbox.commands.run('head -c 20M /dev/zero > big');
      const failure = await eventually(() =>
        sandbox.files.write('small', '').then(
          () => false,
          (error) => error,
        ),
      );
      assert.ok(failure instanceof NotEnoughSpaceError, failure.message);

      assert.equal(
        (await operator('DELETE', `/v1/conversations/${await conversationOf(sandbox)}?purge=true`)).ok,
        true,
      );
      await eventually(async () => !(await sandbox.isRunning()));
    });

    test('requests with one idempotency key make one sandbox', async (t) => {
      const both = await Promise.all([1, 2].map(() => create(t, { idempotencyKey: 'only-once' })));
      assert.equal(both[0].sandboxId, both[1].sandboxId);
    });

    test('a token reaches its sandbox alone, and the key reaches no other conversation', async (t) => {
      const [one, other] = await Promise.all([create(t), create(t)]);
      for (const token of [other.envdAccessToken, process.env.E2B_API_KEY, server.read('api-token'), '']) {
        assert.equal((await envd(one, '/process.Process/List', {}, { 'X-Access-Token': token })).status, 401);
      }
      for (const apiKey of [one.envdAccessToken, server.read('api-token')]) {
        await rejects(Sandbox.getInfo(one.sandboxId, { apiKey }), AuthenticationError);
      }
      for (const token of [one.envdAccessToken, process.env.E2B_API_KEY]) {
        const reply = await fetch(`${server.url}/v1/conversations`, { headers: { Authorization: `Bearer ${token}` } });
        assert.equal(reply.status, 401);
      }

      assert.equal((await operator('PUT', '/v1/conversations/D123/template', { name: 'offline' })).status, 200);
      assert.equal((await operator('POST', '/v1/conversations/D123/exec', { command: 'touch mine' })).status, 200);
      t.after(() => operator('DELETE', '/v1/conversations/D123?purge=true'));
      assert.equal(await Sandbox.kill('D123'), false);
      await rejects(Sandbox.connect(await conversationOf(one)), SandboxNotFoundError);
      assert.equal(await output(one, 'ls -A /workspace'), `${await conversationOf(one)}\n`);
    });

    test('what mikan lacks is refused by name', async (t) => {
      const sandbox = await create(t);
      const refusals = [
        [() => Sandbox.create({ volumeMounts: { '/data': 'data' } }), /volumes/],
        [() => Sandbox.create('base', { mcp: {} }), /MCP gateway/],
        [() => Sandbox.create({ iam: { tokens: { a: { audience: 'b', tokenType: 'JWT-SVID' } } } }), /iam/],
        [() => Sandbox.create({ lifecycle: { onTimeout: { action: 'pause', mode: 'full' } } }), /memory snapshots/],
        [() => Sandbox.create({ network: { allowOut: ['192.0.2.0/24'] } }), /addresses in network.allowOut/],
        [() => Sandbox.create({ network: { denyOut: ['192.0.2.1'] } }), /network.denyOut/],
        [() => Sandbox.create({ network: { rules: { 'example.com': [{}] } } }), /network.rules/],
        [() => Sandbox.create({ network: { maskRequestHost: 'example.com' } }), /maskRequestHost/],
        [() => Sandbox.create({ network: { allowOut: ['not a host'] } }), /is not a host/],
        [() => Sandbox.create({ envs: { 'A B': 'c' } }), /name/],
        [() => Sandbox.create('code-interpreter-v1'), /no template .* base, drowsy, filtered, offline/],
        [() => sandbox.pause({ mode: 'full' }), /memory snapshots/],
        [() => sandbox.createSnapshot({ mode: 'full' }), /memory snapshots/],
        [() => sandbox.commands.run('true', { user: 'nobody' }), /another user/],
        [() => sandbox.files.read('a', { user: 'nobody' }), /another user/],
        [() => sandbox.files.list('.', { user: 'nobody' }), /another user/],
        [() => sandbox.files.write('a', 'b', { metadata: { c: 'd' } }), /metadata on files/],
      ];
      for (const [call, words] of refusals) await rejects(call(), SandboxError, words);
      await assert.rejects(Template.build(Template().fromImage('debian'), 'mine'), /building templates/);
      await assert.rejects(Volume.create('data'), /volumes/);
      assert.ok(await sandbox.isRunning());
    });

    test('an earlier release of the SDK works too', async (t) => {
      const sandbox = await EarlierSandbox.create('offline', { timeoutMs: LONG });
      t.after(() => sandbox.kill());
      await sandbox.files.write('note', 'old');
      await sandbox.betaPause();
      const again = await EarlierSandbox.connect(sandbox.sandboxId);
      assert.equal(await output(again, 'cat note'), 'old');
      assert.ok((await again.files.list('.')).some((entry) => entry.name === 'note'));
    });
  });
}
