import { expect, jest, test } from '@jest/globals';
import { SCENARIOS } from './simulation/scenarios.js';
import { World } from './simulation/world.js';

/** For each scenario. Set SCHEDULES for a longer search. */
const SCHEDULES = Number(process.env.SCHEDULES ?? 400);

// A search is all computation, so it takes as long as its share of a core makes it.
jest.setTimeout(900_000);

async function firstProblem(scenario, schedules, seen = new Map(), defect = undefined) {
  for (let seed = 1; seed <= schedules; seed++) {
    const [problem] = await new World(scenario, seed, seen, defect).run();
    if (problem) return `seed ${seed}: ${problem}`;
  }
  return undefined;
}

const firstOvershoot = (scenario, defect) => firstProblem(scenario, 3000, new Map(), defect);

test.each(Object.entries(SCENARIOS))('never overshoots, and frees all capacity: %s', async (_, scenario) => {
  const seen = new Map();
  expect(await firstProblem(scenario, SCHEDULES, seen)).toBeUndefined();

  const expected = [
    ...['created', 'denied', 'excepted', 'unavailable', 'refused later', 'stored late', 'failed call'],
    ...['stall', 'relist', 'wider store', 'new max', 'pause', 'suspend'],
    ...(scenario.isLocal ? [] : ['conflict', 'crash', 'hold cap', 'turn', 'other release', 'late Lease']),
    ...(scenario.isLocal || scenario.isUnique ? [] : ['spent', 'recall', 'reclaim']),
    ...(scenario.isUpdated ? ['updated', 'update retried'] : []),
  ];
  expect(expected.filter((what) => !seen.has(what))).toEqual([]);
});

const keepingFloors = (isKept) => ({
  damage: (contents) => ({
    ...contents,
    floors: Object.fromEntries(Object.entries(contents.floors).filter(([kind]) => isKept(kind))),
  }),
});

test.each(Object.entries(SCENARIOS).filter(([, { isLocal }]) => !isLocal))(
  'overshoots if the store loses the floor: %s',
  async (_, scenario) => {
    expect(
      await firstOvershoot(
        scenario,
        keepingFloors((kind) => kind === 'Namespace'),
      ),
    ).toMatch(/overshoot/);
  },
);

test("overshoots a project's limit if the store loses only the Namespace floor", async () => {
  const scenario = SCENARIOS['pending pods in a project, with new namespaces'];
  expect(
    await firstOvershoot(
      scenario,
      keepingFloors((kind) => kind !== 'Namespace'),
    ),
  ).toMatch(/overshoot/);
});

const withAllowances = (change) => ({
  damage: (contents) => ({
    ...contents,
    grants: contents.grants.map((grant) => ({
      ...grant,
      allowances: new Map([...grant.allowances].map(([key, allowance]) => [key, change(allowance)])),
    })),
  }),
});

/** Stores only the holds of the requests that waited for the write. */
const forgetsWhatWasSpent = {
  options: (replica) => {
    queueMicrotask(
      () =>
        (replica.ledger.accounts.own.returnTo = (draft) =>
          draft.grants.delete(replica.ledger.accounts.own.owner)),
    );
  },
};

test.each(
  Object.entries({
    "peers don't count an allowance": withAllowances((allowance) => ({ ...allowance, amount: 0n })),
    'an allowance is returned without what was spent from it': forgetsWhatWasSpent,
    'the first release writes over grants that it does not know': { ignoresFormat: true },
  }),
)('overshoots if %s', async (_, defect) => {
  expect(await firstOvershoot(SCENARIOS['sums that updates raise, lower and move'], defect)).toMatch(
    /overshoot/,
  );
});
