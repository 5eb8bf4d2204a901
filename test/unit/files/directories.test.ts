import { mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { readDocuments } from '../../../src/files/documents.js';
import { watchFiles } from '../../../src/files/watch-files.js';

let root;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'tallygate-files-'));
});
afterEach(() => rmSync(root, { recursive: true }));

const at = (path) => join(root, path);

function write(path, text = 'a: 1') {
  mkdirSync(dirname(at(path)), { recursive: true });
  writeFileSync(at(path), text);
}

/** Swaps in a new version the way the kubelet does. */
function publishConfigMap(version) {
  write(`..${version}/mounted.yaml`);
  symlinkSync(`..${version}`, at('..data_tmp'));
  renameSync(at('..data_tmp'), at('..data'));
}

function mountConfigMap() {
  publishConfigMap(1);
  symlinkSync('..data/mounted.yaml', at('mounted.yaml'));
}

describe('readDocuments', () => {
  async function read(paths, options) {
    const found = [];
    for await (const { file, named } of readDocuments(paths.map(at), options)) {
      found.push(relative(root, file) + (named ? ' (named)' : ''));
    }
    return found;
  }

  test.each(['.', '...'])('searches %s in order, reading each file once', async (path) => {
    for (const file of ['z.YML', 'b/c.json', 'a.ndjson', 'README.md', '.hidden.yaml']) write(file);
    mountConfigMap();
    symlinkSync('..', at('b/loop'));
    symlinkSync('nowhere', at('dangling'));
    expect(await read([path])).toEqual(['a.ndjson', 'b/c.json', 'mounted.yaml', 'z.YML']);
  });

  test('reads a named file whatever it is called', async () => {
    write('policy.txt');
    write('a.yaml');
    expect(await read(['policy.txt', 'a.yaml', '.'])).toEqual(['policy.txt (named)', 'a.yaml (named)']);
  });

  test('names a missing file, and a link to one', async () => {
    await expect(read(['absent'])).rejects.toThrow(`${at('absent')}: no such file`);
    symlinkSync('nowhere', at('link.yaml'));
    await expect(read(['.'])).rejects.toThrow(`${at('link.yaml')}: no such file`);
  });

  test('can report a bad file and go on', async () => {
    write('a.yaml', 'a: [');
    write('b.yaml');
    const failed = [];
    expect(await read(['.'], { onError: (_, source) => failed.push(source) })).toEqual(['b.yaml']);
    expect(failed).toEqual([{ file: at('a.yaml'), named: false }]);
  });
});

describe('watchFiles', () => {
  function watch(path) {
    let timer;
    let changes = 0;
    const clock = {
      after(_, callback) {
        timer = callback;
        return () => (timer = undefined);
      },
    };
    const stop = watchFiles([at(path)], () => changes++, { clock });
    const changesAfter = (polls) => {
      for (let poll = 0; poll < polls; poll++) timer?.();
      return changes;
    };
    return { stop, changesAfter };
  }

  const saveByRename = () => {
    write('a.yaml~');
    renameSync(at('a.yaml~'), at('a.yaml'));
  };

  test.each([
    ['an edit', 'a.yaml', () => write('a.yaml', 'a: 22')],
    ["an editor's rename", 'a.yaml', saveByRename],
    ['a new file', '.', () => write('deep/b.yaml')],
    ['a deleted file', '.', () => rmSync(at('a.yaml'))],
    ['a file that was missing', 'later.yaml', () => write('later.yaml')],
    ["a ConfigMap's swap", '.', () => publishConfigMap(2)],
    ["a ConfigMap's swap under one file", 'mounted.yaml', () => publishConfigMap(2)],
  ])('reports %s once, when it has settled', (_, path, change) => {
    write('a.yaml');
    mountConfigMap();
    const { changesAfter } = watch(path);
    expect(changesAfter(3)).toBe(0);
    change();
    expect([changesAfter(1), changesAfter(1), changesAfter(5)]).toEqual([0, 1, 1]);
  });

  test('reports a file that never settles', () => {
    const { changesAfter } = watch('.');
    for (let size = 1; size <= 10; size++) {
      write('a.yaml', 'x'.repeat(size));
      changesAfter(1);
    }
    expect(changesAfter(0)).toBe(1);
  });

  test('ignores other files, and everything once stopped', () => {
    const { changesAfter, stop } = watch('.');
    write('notes.md');
    expect(changesAfter(3)).toBe(0);
    stop();
    write('a.yaml');
    expect(changesAfter(3)).toBe(0);
  });
});
