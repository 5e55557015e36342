// For each line of input, runs `true` under @anthropic-ai/sandbox-runtime and prints the milliseconds that it took.
// It uses the package as a library that is already set up, which is its fastest way.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { SandboxManager } from '@anthropic-ai/sandbox-runtime';

await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
});
for await (const _ of createInterface({ input: process.stdin })) {
  const start = performance.now();
  const command = await SandboxManager.wrapWithSandbox('true');
  const [status] = await once(spawn(command, { shell: true, stdio: ['ignore', 'ignore', 'inherit'] }), 'exit');
  if (status !== 0) throw new Error(`the command ended with ${status}`);
  console.log(performance.now() - start);
}
await SandboxManager.reset();
