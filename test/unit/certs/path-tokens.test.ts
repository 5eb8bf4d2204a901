import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { PathTokens } from '../../../src/certs/path-tokens.js';
import { steppedClock } from '../../support/stepped-clock.js';

const [OLD, NEW, MADE_UP] = ['a', 'b', 'c'].map((letter) => letter.repeat(32));

let clock, cluster, reads, tokens;

async function pass(ms) {
  for (let left = ms; left > 0; left -= 250) {
    await nextTurn();
    clock.step(250);
  }
  await nextTurn();
}

async function ask(token) {
  const answer = Promise.resolve(tokens.accepts(token)).catch(({ message }) => message);
  await pass(500);
  return answer;
}

beforeEach(async () => {
  clock = steppedClock();
  cluster = { current: OLD, registered: [OLD] };
  reads = 0;
  const read = async () => {
    reads++;
    const answer = { ...cluster };
    await cluster.delay;
    if (answer.error) throw new Error(answer.error);
    return answer;
  };
  tokens = new PathTokens(clock, read, () => {});
  tokens.start(OLD);
  await pass(1000);
});
afterEach(() => tokens.stop());

test('the old token stops within 30 s, even if the watch never shows the change', async () => {
  cluster = { current: NEW, registered: [NEW] };
  await pass(15_000);
  expect(tokens.accepts(OLD)).toBe(true);
  await pass(10_000);
  expect([await ask(OLD), tokens.accepts(NEW)]).toEqual([false, true]);
});

test('a new token is checked by a read that began after the call', async () => {
  let answerRead;
  cluster.delay = new Promise((resolve) => (answerRead = resolve));
  const earlier = ask(MADE_UP);
  await pass(500);
  cluster = { current: NEW, registered: [NEW] };
  const answer = ask(NEW);
  answerRead();
  expect([await earlier, await answer]).toEqual([false, true]);
});

test('an old token that is still registered takes no holds, and is not a dry run either', async () => {
  cluster.current = NEW;
  await pass(30_000);
  expect(await ask(OLD)).toMatch(/has been replaced/);
  cluster.registered = [NEW];
  await pass(5000);
  expect(await ask(OLD)).toMatch(/has been replaced/);
  await pass(10_000);
  expect(await ask(OLD)).toBe(false);
});

test.each([
  ['the Secret', { error: 'no route to host' }],
  ['the configuration', { registered: undefined }],
])('while %s is unreadable, no token is taken for a stranger', async (_, fault) => {
  Object.assign(cluster, fault);
  expect(await ask(NEW)).toMatch(/can't be checked/);
  expect(tokens.accepts(OLD)).toBe(true);
});

test('made-up tokens cause at most two reads a second, and malformed ones none', async () => {
  expect([tokens.accepts(''), reads]).toEqual([false, 1]);
  const answers = [];
  for (let round = 0; round < 40; round++) {
    for (let count = 0; count < 50; count++) answers.push(tokens.accepts(`${MADE_UP}${round}x${count}`));
    await pass(250);
  }
  await pass(500);
  expect(new Set(await Promise.all(answers))).toEqual(new Set([false]));
  expect(reads).toBeLessThanOrEqual(22);
});

test('a new token is registered only once earlier releases have had time to see it', async () => {
  tokens.notice(NEW);
  await pass(2750);
  expect(tokens.toRegister).toBe(OLD);
  await pass(250);
  expect(tokens.toRegister).toBe(NEW);
});
