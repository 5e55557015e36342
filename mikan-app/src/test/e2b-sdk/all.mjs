// node all.mjs PROGRAM MODE DIRECTORY: runs every suite against one server. The last one restarts it.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { Sandbox } from 'e2b';
import { commands } from './commands.mjs';
import { files } from './files.mjs';
import { server } from './fixture.mjs';
import { network } from './network.mjs';
import { restarts } from './restarts.mjs';
import { sandboxes } from './sandboxes.mjs';
import { snapshots } from './snapshots.mjs';

before(() => server.start());
after(async () => {
  // A test that failed may have left some.
  for (const { sandboxId } of await Sandbox.list().nextItems()) await Sandbox.kill(sandboxId);
  await server.stop();
});

for (const suite of [sandboxes, commands, files, network, snapshots, restarts]) suite();

test('nothing is left of all those sandboxes, and mikan has had nothing to warn of but a full disk', () => {
  assert.deepEqual(
    server.paths().filter((path) => path.includes('mikan-tmp-')),
    [],
  );
  assert.doesNotMatch(server.log.replace(/.*sandbox\.disk.*/g, ''), /warn|error|exception/i);
});
