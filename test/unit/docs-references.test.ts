import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { buildProgram } from '../../src/cli/program.js';

const PAGES = [
  'README.md',
  'policies/README.md',
  ...readdirSync('docs').map((name) => `docs/${name}`),
].filter((page) => page.endsWith('.md'));
const prose = (page) => readFileSync(page, 'utf8').replace(/^ *```[^]*?^ *```/gm, '');

const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('the links of %s lead somewhere', (page) => {
  const links = [
    ...prose(page)
      .replace(/`[^`\n]*`/g, 'code')
      .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
  ];
  const broken = links.filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the README links to every page', () => {
  const readme = prose('README.md');
  expect(PAGES.filter((page) => page !== 'README.md' && !readme.includes(`](${page})`))).toEqual([]);
});

test.each(PAGES)('the source files that %s names exist', (page) => {
  const paths = prose(page).match(/(?<=`)(src|test|scripts|manifests)\/[\w./-]*(?=`)/g) ?? [];
  expect(paths.filter((path) => !existsSync(path))).toEqual([]);
});

// Without its block, a section would fail only after it had run for minutes.
test('the performance page has one block for each section of the benchmark', () => {
  const blocks = prose('docs/performance.md').match(/(?<=<!-- bench )\w+/g);
  expect(blocks.map((name) => `${name}.ts`).sort()).toEqual(readdirSync('test/bench/sections').sort());
});

const COMMANDS = buildProgram()
  .commands.flatMap((command) => [
    [command.name(), command],
    ...command.commands.map((inner) => [`${command.name()} ${inner.name()}`, inner]),
  ])
  .filter(([, command]) => command.options.length > 0);

test.each(COMMANDS)('the flags of %s are the documented ones', (name, command) => {
  const section = prose('docs/commands.md')
    .split(/^## /m)
    .find((text) => text.startsWith(`${name}\n`));
  const firstCells = [...section.matchAll(/^\| (`--[^|]*)\|/gm)].flatMap(([, cell]) =>
    cell.match(/--[\w-]+/g),
  );
  expect(firstCells.sort()).toEqual(command.options.map(({ long }) => long).sort());
});
