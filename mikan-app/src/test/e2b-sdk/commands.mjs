import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { CommandExitError, InvalidArgumentError, NotFoundError, TimeoutError } from 'e2b';
import { create, envd, output, rejects, shareSandbox } from './fixture.mjs';
import { eventually } from './server.mjs';

export function commands() {
  describe('commands', { concurrency: 3 }, () => {
    let sandbox;
    shareSandbox((made) => {
      sandbox = made;
    });
    const isAlive = async (pid) => (await output(sandbox, `kill -0 ${pid} 2>/dev/null && echo yes || :`)) === 'yes\n';

    test('one runs in bash, at home, with its variables', async () => {
      assert.equal(
        await output(sandbox, '[[ $BASH_VERSION ]] && echo "$PWD $HOME $SHARED $OWN"', { envs: { OWN: "it's 蜜柑" } }),
        "/home/user /home/user from the sandbox it's 蜜柑\n",
      );
      assert.equal(await output(sandbox, 'echo $SHARED; pwd', { envs: { SHARED: 'own' }, cwd: '/tmp' }), 'own\n/tmp\n');
      const name = (await output(sandbox, 'id -un')).trim();
      for (const user of ['user', name]) assert.equal(await output(sandbox, 'id -un', { user }), `${name}\n`);
      await rejects(sandbox.commands.run('true', { cwd: '/none', background: true }), InvalidArgumentError, /none/);
    });

    test("it reads the user's profile", async (t) => {
      const own = await create(t);
      await own.commands.run('echo "export FROM_PROFILE=yes" >> ~/.profile');
      assert.equal(await output(own, 'echo $FROM_PROFILE $LINENO'), 'yes 1\n');
    });

    test('a failure has its status and both streams', async () => {
      await assert.rejects(sandbox.commands.run('echo out; echo err >&2; exit 3'), (error) => {
        assert.ok(error instanceof CommandExitError);
        assert.deepEqual(
          [error.exitCode, error.stdout, error.stderr, error.error],
          [3, 'out\n', 'err\n', 'exit status 3'],
        );
        return true;
      });
    });

    test('much output arrives whole', async () => {
      assert.equal(await output(sandbox, 'yes 蜜柑 | head -n 500000'), '蜜柑\n'.repeat(500_000));
    });

    test('output streams while input is sent', async () => {
      const heard = { out: '', err: '' };
      const command = await sandbox.commands.run('echo $$; read line; echo "$line" >&2; sha256sum', {
        background: true,
        stdin: true,
        onStdout: (text) => {
          heard.out += text;
        },
        onStderr: (text) => {
          heard.err += text;
        },
      });
      await eventually(() => heard.out === `${command.pid}\n`);
      await command.sendStdin('first\n');
      await eventually(() => heard.err === 'first\n');
      const data = randomBytes(3 << 20);
      await command.sendStdin(data.subarray(0, 2 << 20));
      const input = sandbox.commands.streamInput(command.pid);
      await input.send(data.subarray(2 << 20, -5));
      await input.send(data.subarray(-5));
      await input.close();
      await command.closeStdin();
      assert.match((await command.wait()).stdout, new RegExp(createHash('sha256').update(data).digest('hex')));
    });

    test('without stdin it reads the end at once, and takes none', async () => {
      const command = await sandbox.commands.run('cat; echo done; sleep 300', { background: true });
      await eventually(() => command.stdout === 'done\n');
      await rejects(command.sendStdin('x'), InvalidArgumentError, /stdin: true/);
      await command.kill();
    });

    test('one in the background is listed, connected to again, and killed', async () => {
      const text = 'sleep 300 & read line; echo "$line $!"; wait';
      const first = await sandbox.commands.run(text, { background: true, stdin: true, envs: { A: 'b' }, cwd: '/tmp' });
      await first.disconnect();
      assert.deepEqual(
        (await sandbox.commands.list()).find((found) => found.pid === first.pid),
        { pid: first.pid, cmd: '/bin/bash', args: ['-l', '-c', text], envs: { A: 'b' }, cwd: '/tmp' },
      );
      const again = await sandbox.commands.connect(first.pid);
      await sandbox.commands.sendStdin(first.pid, 'child\n');
      const [, child] = await eventually(() => again.stdout.match(/^child (\d+)\n/));

      assert.equal(await sandbox.commands.kill(first.pid), true);
      await rejects(again.wait(), CommandExitError, /^signal: killed$/);
      assert.equal(again.exitCode, -1);
      assert.equal(await isAlive(first.pid), false);
      await eventually(async () => !(await isAlive(child)));
      assert.ok(!(await sandbox.commands.list()).some((found) => found.pid === first.pid));
      assert.equal(await sandbox.commands.kill(first.pid), false);
      await rejects((await sandbox.commands.connect(first.pid)).wait(), CommandExitError);
      await rejects(sandbox.commands.connect(999_999), NotFoundError);
    });

    test('TERM can be handled', async () => {
      const text = "trap 'echo bye; exit 0' TERM; echo ready; sleep 300 & wait";
      const command = await sandbox.commands.run(text, { background: true });
      await eventually(() => command.stdout === 'ready\n');
      await envd(sandbox, '/process.Process/SendSignal', { process: { pid: command.pid }, signal: 'SIGNAL_SIGTERM' });
      assert.equal((await command.wait()).stdout, 'ready\nbye\n');
    });

    test("its own timeout ends it, and a connection's does not", async () => {
      const timed = await sandbox.commands.run('sleep 300', { background: true, timeoutMs: 3000 });
      const endless = await sandbox.commands.run('sleep 300', { background: true, timeoutMs: 0 });
      await rejects(
        (async () => (await sandbox.commands.connect(endless.pid, { timeoutMs: 500 })).wait())(),
        TimeoutError,
      );
      await rejects(timed.wait(), TimeoutError);
      await eventually(async () => !(await isAlive(timed.pid)));
      assert.equal(await endless.kill(), true);
    });

    test('fifty at once each get their own output', async () => {
      const numbers = Array.from({ length: 50 }, (_, number) => `${number}\n`);
      assert.deepEqual(await Promise.all(numbers.map((number) => output(sandbox, `echo ${number}`))), numbers);
    });

    test('a terminal is typed into, resized, connected to again, and ends', async () => {
      let screen = '';
      const onData = (bytes) => {
        screen += Buffer.from(bytes);
      };
      const type = (text) => sandbox.pty.sendInput(terminal.pid, Buffer.from(text));
      const terminal = await sandbox.pty.create({ cols: 90, rows: 20, onData, envs: { OWN: 'own' } });
      await type('echo "<$$ $OWN $SHARED $PWD $(stty size)>"\r');
      await eventually(() => screen.includes(`<${terminal.pid} own from the sandbox /home/user 20 90>`));
      await terminal.disconnect();

      await sandbox.pty.resize(terminal.pid, { cols: 100, rows: 30 });
      const again = await sandbox.pty.connect(terminal.pid, { onData });
      await type('echo "<$(stty size)>"; exit 4\r');
      await rejects(again.wait(), CommandExitError, /exit status 4/);
      assert.ok(screen.includes('<30 100>'));
    });

    test('a terminal is killed, and times out', async () => {
      const killed = await sandbox.pty.create({ cols: 80, rows: 24, onData() {} });
      const timed = await sandbox.pty.create({ cols: 80, rows: 24, onData() {}, timeoutMs: 5000 });
      assert.equal(await sandbox.pty.kill(killed.pid), true);
      await rejects(killed.wait(), CommandExitError);
      assert.equal(await isAlive(killed.pid), false);
      await rejects(timed.wait(), TimeoutError);
      await eventually(async () => !(await isAlive(timed.pid)));
    });

    test("the SDK's git helpers commit, branch, push and clone", async () => {
      const { git } = sandbox;
      const [work, remote, copy] = ['work', 'remote.git', 'copy'].map((name) => `/home/user/git/${name}`);
      await git.configureUser('Agent', 'agent@example.com');
      await git.init(remote, { bare: true, initialBranch: 'main' });
      await git.init(work, { initialBranch: 'main' });
      await sandbox.files.write(`${work}/a b.txt`, 'one');
      assert.equal((await git.status(work)).untrackedCount, 1);
      await git.add(work);
      await git.commit(work, "it's the first");
      await git.remoteAdd(work, 'origin', remote);
      await git.push(work, { remote: 'origin', branch: 'main' });
      await git.createBranch(work, 'next');
      assert.deepEqual(await git.branches(work), { branches: ['main', 'next'], currentBranch: 'next' });
      await git.clone(remote, { path: copy });
      await git.pull(copy);
      assert.equal(await sandbox.files.read(`${copy}/a b.txt`), 'one');
    });

    test('a malformed call gets an error that says why', async () => {
      for (const [body, headers, code, words] of [
        [{}, { Authorization: 'Basic !' }, 'invalid_argument', /Base64/],
        ['{', {}, 'invalid_argument', /not valid JSON/],
        [{ process: { pid: 1 }, colour: 'red' }, {}, 'invalid_argument', /no field 'colour'/],
        ['', { 'Content-Type': 'application/proto' }, 'unimplemented', /JSON/],
      ]) {
        const error = await (await envd(sandbox, '/process.Process/CloseStdin', body, headers)).json();
        assert.equal(error.code, code);
        assert.match(error.message, words);
      }
    });
  });
}
