// Runs `mikan serve --e2b`, and points the SDK at it with the three variables.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';

export class Server {
  port = 0;
  log = '';

  constructor(program, mode, directory, settings) {
    Object.assign(this, { program, mode });
    this.state = path.join(directory, 'state');
    this.workspace = path.join(directory, 'workspace');
    fs.mkdirSync(this.state, { recursive: true, mode: 0o700 });
    fs.writeFileSync(path.join(this.state, 'settings.json'), JSON.stringify({ sandbox: settings }));
  }

  async start() {
    const flags = [`--sandbox=${this.mode}`, `--state-dir=${this.state}`];
    const options = ['--e2b', '--grace=1s', `--listen=127.0.0.1:${this.port}`, '--preview-url=https://*.example.com'];
    this.child = spawn(this.program, ['serve', ...flags, ...options, this.workspace], {
      stdio: ['ignore', 'inherit', 'pipe'],
    });
    this.exited = once(this.child, 'exit');
    const from = this.log.length;
    this.child.stderr.on('data', (text) => {
      this.log += text;
    });
    await eventually(() => this.child.exitCode !== null || this.log.includes('E2B_API_KEY is in', from));
    assert.equal(this.child.exitCode, null, this.log);
    this.url = this.log.slice(from).match(/http:\/\/127\.0\.0\.1:\d+/)[0];
    this.port = new URL(this.url).port;
    process.env.E2B_API_URL = `${this.url}/e2b`;
    process.env.E2B_SANDBOX_URL = `${this.url}/e2b/envd`;
    process.env.E2B_API_KEY = this.read('e2b-key');
  }

  async stop(signal = 'SIGTERM') {
    this.child.kill(signal);
    await this.exited;
  }

  read(name) {
    return fs.readFileSync(path.join(this.state, name), 'utf8').trim();
  }

  /** The paths in the state directory and the workspace, without the audit log. */
  paths() {
    return [this.state, this.workspace]
      .flatMap((top) => fs.globSync(['**', '**/.*', '**/.*/*'], { cwd: top }).map((name) => path.join(top, name)))
      .filter((name) => !name.startsWith(path.join(this.state, 'audit')));
  }
}

/** Waits until the condition gives something true, and returns that. */
export async function eventually(condition) {
  const deadline = Date.now() + 120_000;
  for (;;) {
    const result = await condition();
    if (result) return result;
    assert.ok(Date.now() < deadline, `Timed out waiting for ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}
