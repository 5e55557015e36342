// The SDK's side of `scripts/bench e2b`. For each line "WORK COUNT" it prints the milliseconds that each repeat took.
import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { Sandbox } from 'e2b';

let kept;
const run = async (sandbox) => assert.equal((await sandbox.commands.run('true')).exitCode, 0);
const works = {
  async command() {
    kept ??= await Sandbox.create({ timeoutMs: 3_600_000 });
    await run(kept);
  },
  async round() {
    const sandbox = await Sandbox.create();
    await run(sandbox);
    assert.ok(await sandbox.kill());
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, count] = line.split(' ');
  const times = [];
  while (times.length < Number(count)) {
    const start = performance.now();
    await works[name]();
    times.push(performance.now() - start);
  }
  console.log(times.join(' '));
}
await kept?.kill();
