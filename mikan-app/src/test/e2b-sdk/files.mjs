import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { FileNotFoundError, InvalidArgumentError, SandboxError } from 'e2b';
import { envd, output, rejects, shareSandbox } from './fixture.mjs';
import { eventually } from './server.mjs';

export function files() {
  describe('files', { concurrency: 3 }, () => {
    let sandbox;
    shareSandbox((made) => {
      sandbox = made;
    });

    test('every spelling of the home is one place', async () => {
      assert.deepEqual(await sandbox.files.write('home/a.txt', '蜜柑'), {
        name: 'a.txt',
        path: '/home/user/home/a.txt',
        type: 'file',
        metadata: undefined,
      });
      for (const start of ['', './', '~/', '/home/user/']) {
        assert.equal(await sandbox.files.read(`${start}home/a.txt`), '蜜柑');
        assert.equal(await output(sandbox, `cat ${start}home/a.txt`), '蜜柑');
      }
    });

    test('several are written at once, under any name', async () => {
      const names = ['-rf', 'a b+c&d', 'it\'s "x"', 'back\\slash', 'two\nlines', '蜜柑;=', 'empty'];
      const entries = names.map((name) => ({ path: `many/${name}`, data: name === 'empty' ? '' : `${name}\r\n--` }));
      const written = await sandbox.files.write(entries);
      assert.deepEqual(
        written.map((file) => file.name),
        names,
      );
      for (const { path, data } of entries) assert.equal(await sandbox.files.read(path), data);
      assert.deepEqual((await sandbox.files.list('many')).map((file) => file.name).sort(), names.toSorted());
    });

    test('bytes make the round trip in a form, streamed and compressed', async () => {
      const data = randomBytes(5 << 20);
      for (const [name, content, options] of [
        ['form', new Blob([data]), {}],
        ['stream', new Blob([data]).stream(), {}],
        ['gzip', new Blob([data]), { gzip: true }],
      ]) {
        await sandbox.files.write(`bytes/${name}`, content, options);
        const stream = await sandbox.files.read(`bytes/${name}`, { format: 'stream', ...options });
        assert.ok(data.equals(Buffer.from(await new Response(stream).arrayBuffer())), name);
      }
    });

    test('an upload that breaks off leaves the old file whole', async () => {
      await sandbox.files.write('whole', 'old');
      const form = '--b\r\nContent-Disposition: form-data; name="file"; filename="whole"\r\n\r\nhalf of the new';
      const reply = await envd(sandbox, '/files', form, { 'Content-Type': 'multipart/form-data; boundary=b' });
      assert.equal(reply.status, 400);
      assert.equal(await sandbox.files.read('whole'), 'old');
    });

    test('they are described and listed', async () => {
      await sandbox.commands.run(
        'mkdir -p tree/d/deep; cd tree; printf 12345 > d/f; chmod 640 d/f; touch -d @1700000000.25 d/f; ln -s d/f link',
      );
      const [owner, group] = (await output(sandbox, 'id -un; id -gn')).split('\n');
      assert.deepEqual(await sandbox.files.getInfo('tree/d/f'), {
        name: 'f',
        type: 'file',
        path: '/home/user/tree/d/f',
        size: 5,
        mode: 0o640,
        permissions: '-rw-r-----',
        owner,
        group,
        modifiedTime: new Date(1_700_000_000_250),
        symlinkTarget: undefined,
        metadata: undefined,
      });
      const listing = async (depth) =>
        (await sandbox.files.list('tree', { depth })).map((file) => `${file.path.slice(16)} ${file.type}`);
      assert.deepEqual(await listing(1), ['d dir', 'link symlink']);
      assert.deepEqual(await listing(2), ['d dir', 'd/deep dir', 'd/f file', 'link symlink']);
      assert.equal((await sandbox.files.getInfo('tree/link')).symlinkTarget, 'd/f');
    });

    test('directories are made, renamed and removed', async () => {
      assert.equal(await sandbox.files.makeDir('made/a/b'), true);
      assert.equal(await sandbox.files.makeDir('made/a/b'), false);
      const moved = await sandbox.files.rename('made/a', 'made/new/c');
      assert.deepEqual([moved.path, moved.type], ['/home/user/made/new/c', 'dir']);
      assert.deepEqual(
        [await sandbox.files.exists('made/a'), await sandbox.files.exists('made/new/c/b')],
        [false, true],
      );
      await sandbox.files.remove('made');
      await sandbox.files.remove('made');
      assert.equal(await sandbox.files.exists('made'), false);
    });

    test('each fault is the right exception', async () => {
      const { files } = sandbox;
      await files.write('faults/file', 'x');
      for (const call of ['read', 'getInfo', 'list']) await rejects(files[call]('faults/none'), FileNotFoundError);
      await rejects(files.rename('faults/none', 'faults/other'), FileNotFoundError);
      await rejects(
        files.watchDir('faults/none', () => {}),
        FileNotFoundError,
      );
      await rejects(
        files.watchDir('faults/file', () => {}),
        InvalidArgumentError,
      );
      await rejects(files.read('faults'), InvalidArgumentError, /directory/);
      for (const size of [1, 100_000, 20 << 20]) {
        await rejects(files.write('faults', new Blob([new Uint8Array(size)])), InvalidArgumentError, /directory/);
      }
      await rejects(files.makeDir('faults/file'), InvalidArgumentError);
      await rejects(files.remove('/home/user'), SandboxError, /home/);
    });

    test('a watch reports each change, below new directories too', async () => {
      await sandbox.files.makeDir('watched');
      const events = [];
      const options = { recursive: true, includeEntry: true };
      const watch = await sandbox.files.watchDir('watched', (event) => void events.push(event), options);
      const expect = async (...wanted) => {
        await eventually(() => events.length >= wanted.length);
        const seen = events.splice(0);
        assert.deepEqual(
          seen.map((event) => `${event.type} ${event.name}`),
          wanted,
        );
        return seen;
      };
      await sandbox.files.write('watched/a', 'one');
      assert.equal((await expect('create a', 'write a'))[1].entry.size, 3);
      await sandbox.files.write('watched/a', 'two');
      await expect('write a');
      await sandbox.files.makeDir('watched/d');
      await expect('create d');
      await sandbox.commands.run('cd watched; mv a d/b; chmod 600 d/b; rm d/b');
      await expect('rename a', 'create d/b', 'chmod d/b', 'remove d/b');
      await watch.stop();
      await eventually(async () => (await output(sandbox, 'grep -l mikan-watch /proc/*/comm || :')) === '');
    });

    test('a watch can be polled, as the synchronous Python SDK does', async () => {
      const call = async (name, body) => (await envd(sandbox, `/filesystem.Filesystem/${name}`, body)).json();
      await sandbox.files.makeDir('polled');
      const watcher = await call('CreateWatcher', { path: 'polled' });
      await sandbox.files.makeDir('polled/new');
      assert.deepEqual(await eventually(async () => (await call('GetWatcherEvents', watcher)).events[0]), {
        name: 'new',
        type: 'EVENT_TYPE_CREATE',
      });
      await call('RemoveWatcher', watcher);
      assert.equal((await call('GetWatcherEvents', watcher)).code, 'not_found');
    });

    test('a signed link is good for one path, one way and its time', async () => {
      const form = new FormData();
      form.append('file', new Blob(['by link']), 'other');
      assert.equal((await fetch(await sandbox.uploadUrl('linked'), { method: 'POST', body: form })).status, 200);
      const link = await sandbox.downloadUrl('linked', { useSignatureExpiration: 600 });
      assert.equal(await (await fetch(link)).text(), 'by link');
      for (const refused of [
        fetch(link.replace('linked', 'whole')),
        fetch(link, { method: 'POST', body: 'new' }),
        fetch(await sandbox.downloadUrl('linked', { useSignatureExpiration: -10 })),
      ]) {
        assert.equal((await refused).status, 401);
      }
    });
  });
}
