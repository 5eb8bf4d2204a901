import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from '@jest/globals';

/** Declarations only: a re-export is the same thing under the same name. */
const EXPORT =
  /^export (?:declare |async |abstract )*(?:class|interface|type|enum|const|let|function\*?) (\w+)/gm;

const filesUnder = (root: string) =>
  readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => ({
      folder: relative('.', parentPath),
      path: relative('.', join(parentPath, name)),
    }));

/** The keys that have more than `most` distinct values, each with its values. */
function crowded(pairs: string[][], most: number) {
  const groups = new Map<string, Set<string>>();
  for (const [key, value] of pairs) groups.set(key, (groups.get(key) ?? new Set()).add(value));
  return [...groups].filter(([, values]) => values.size > most);
}

test('no folder of src or test has more than 20 files', () => {
  const files = ['src', 'test'].flatMap(filesUnder).map(({ folder, path }) => [folder, path]);
  expect(crowded(files, 20)).toEqual([]);
});

test('no two files in src export the same name', () => {
  const exports = filesUnder('src').flatMap(({ path }) =>
    [...readFileSync(path, 'utf8').matchAll(EXPORT)].map(([, name]) => [name, path]),
  );
  expect(exports).toContainEqual(['Engine', join('src', 'engine', 'engine.ts')]);
  expect(crowded(exports, 1)).toEqual([]);
});

test('src/cli, which is for flags and commands only, has fewer than 900 lines', () => {
  const text = filesUnder('src/cli').map(({ path }) => readFileSync(path, 'utf8'));
  expect(text.join('').match(/\n/g).length).toBeLessThan(900);
});
