import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Sandbox, SandboxNotFoundError } from 'e2b';
import { conversationOf, create, output, rejects, server } from './fixture.mjs';
import { eventually } from './server.mjs';

export function restarts() {
  test('sandboxes, tokens and lifetimes survive a killed mikan', async (t) => {
    const all = await Promise.all([1, 2, 3, 4].map(() => create(t, { envs: { KEPT: 'variable' } })));
    const [lasting, paused, expiring, halfKilled] = all;
    const conversations = await Promise.all(all.map(conversationOf));
    for (const sandbox of [lasting, paused]) await sandbox.files.write('note', 'kept ');
    await paused.pause();
    const infos = await Promise.all([lasting.getInfo(), paused.getInfo()]);
    await expiring.setTimeout(3000);
    await server.stop('SIGKILL');

    // As a kill leaves it if mikan dies in the middle.
    const record = path.join(server.state, 'e2b', conversations[3]);
    fs.writeFileSync(record, fs.readFileSync(record, 'utf8').replace('"RUNNING"', '"UNFINISHED"'));
    await server.start();

    await rejects(halfKilled.getInfo(), SandboxNotFoundError);
    assert.deepEqual(await Promise.all([lasting.getInfo(), paused.getInfo()]), infos);
    for (const sandbox of [lasting, await Sandbox.connect(paused.sandboxId)]) {
      assert.equal(await output(sandbox, 'cat note; echo $KEPT'), 'kept variable\n');
    }
    const ended = conversations.slice(2);
    await eventually(() => !server.paths().some((name) => ended.some((id) => name.includes(id))));
    await rejects(expiring.getInfo(), SandboxNotFoundError);
  });

  if (server.mode === 'local') {
    test('--e2b is refused to a second server, and in a mode that manages no sandbox', () => {
      for (const [mode, words] of [
        ['local', /Another mikan serves E2B's API/],
        ['host', /needs a mode that makes and removes sandboxes/],
      ]) {
        const flags = [`--sandbox=${mode}`, `--state-dir=${server.state}`, '--listen=127.0.0.1:0'];
        const result = spawnSync(server.program, ['serve', '--e2b', ...flags, server.workspace], { timeout: 120_000 });
        assert.match(result.stderr.toString(), words);
        assert.notEqual(result.status, 0);
      }
    });
  }
}
