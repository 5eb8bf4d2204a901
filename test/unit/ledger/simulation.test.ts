import { expect, test } from '@jest/globals';
import { SCENARIOS } from './simulation/scenarios.js';
import { World } from './simulation/world.js';

/** For each scenario. Set SCHEDULES for a longer search. */
const SCHEDULES = Number(process.env.SCHEDULES ?? 400);

async function firstProblem(scenario, schedules, seen = new Map(), keepsFloor = undefined) {
  for (let seed = 1; seed <= schedules; seed++) {
    const [problem] = await new World(scenario, seed, seen, keepsFloor).run();
    if (problem) return `seed ${seed}: ${problem}`;
  }
  return undefined;
}

test.each(Object.entries(SCENARIOS))('never overshoots, and frees all capacity: %s', async (_, scenario) => {
  const seen = new Map();
  expect(await firstProblem(scenario, SCHEDULES, seen)).toBeUndefined();

  const expected = [
    ...['created', 'denied', 'excepted', 'unavailable', 'refused later', 'stored late', 'failed call'],
    ...['stall', 'relist', 'wider store', 'new max', 'pause'],
    ...(scenario.isLocal ? [] : ['conflict', 'crash', 'hold cap']),
    ...(scenario.isUpdated ? ['updated', 'update retried'] : []),
  ];
  expect(expected.filter((what) => !seen.has(what))).toEqual([]);
});

test.each(Object.entries(SCENARIOS).filter(([, { isLocal }]) => !isLocal))(
  'overshoots if the store loses the floor: %s',
  async (_, scenario) => {
    expect(await firstProblem(scenario, 2000, new Map(), (kind) => kind === 'Namespace')).toMatch(
      /overshoot/,
    );
  },
);

test("overshoots a project's limit if the store loses only the Namespace floor", async () => {
  const scenario = SCENARIOS['pending pods in a project, with new namespaces'];
  expect(await firstProblem(scenario, 2000, new Map(), (kind) => kind !== 'Namespace')).toMatch(/overshoot/);
});
