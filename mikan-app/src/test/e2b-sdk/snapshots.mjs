import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Sandbox, SandboxError, SandboxNotFoundError } from 'e2b';
import { create, output, rejects, server } from './fixture.mjs';

// Only a container has a system of its own that can be written.
const paths = server.mode === 'local' ? '~/note' : '~/note /opt/note';
const write = (sandbox, word) => sandbox.commands.run(`echo ${word} | tee ${paths}`);
const read = (sandbox) => output(sandbox, `set -o pipefail; cat ${paths} | uniq; echo $KEPT $FROM_TEMPLATE`);

export function snapshots() {
  describe('snapshots', { concurrency: 2 }, () => {
    test('one outlives its sandbox, makes new ones, and is replaced under its name', async (t) => {
      const original = await create(t, { envs: { KEPT: 'variable' } });
      await write(original, 'first');
      const plain = await original.createSnapshot();
      await original.createSnapshot({ name: 'checkpoint' });
      await write(original, 'second');
      const named = await original.createSnapshot({ name: 'checkpoint', mode: 'filesystem' });
      assert.deepEqual(named, { snapshotId: 'checkpoint', names: ['checkpoint'] });
      assert.deepEqual(await original.listSnapshots().nextItems(), [named, plain]);
      await rejects(original.createSnapshot({ name: 'offline' }), SandboxError, /template/);
      await original.kill();

      const first = await create(t, { template: plain.snapshotId });
      const second = await create(t, { template: 'checkpoint', envs: { KEPT: 'own' } });
      await rejects(Sandbox.connect(plain.snapshotId), SandboxNotFoundError);
      for (const { snapshotId } of [plain, named]) assert.equal(await Sandbox.deleteSnapshot(snapshotId), true);
      assert.equal(await Sandbox.deleteSnapshot('checkpoint'), false);
      assert.deepEqual(await Sandbox.listSnapshots().nextItems(), []);
      assert.equal(await read(first), 'first\nvariable offline\n');
      assert.equal(await read(second), 'second\nown offline\n');
    });

    test('forks go their own ways while the original runs on', async (t) => {
      const original = await create(t, { envs: { KEPT: 'variable' } });
      await write(original, 'shared');
      const command = await original.commands.run('sleep 300', { background: true, timeoutMs: 0 });
      const forks = await original.fork({ count: 2 });
      for (const fork of forks) {
        assert.ok(fork instanceof Sandbox, fork.message);
        t.after(() => fork.kill());
      }
      assert.equal(await command.kill(), true);
      await write(forks[0], 'changed');
      assert.equal(await read(original), 'shared\nvariable offline\n');
      await original.kill();
      assert.equal(await read(forks[0]), 'changed\nvariable offline\n');
      assert.equal(await read(forks[1]), 'shared\nvariable offline\n');
      await rejects(original.fork(), SandboxNotFoundError);
    });
  });
}
