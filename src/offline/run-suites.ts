import { serverDefaultsOf } from '../engine/static-engine.js';
import { formatLocation, type Location } from '../files/documents.js';
import type { ForeignCase, ForeignSuite, SuiteFormat } from '../files/foreign-suite.js';
import type { Problem } from '../files/policy-files.js';
import { kindOf } from '../k8s/kinds.js';
import { nameOf } from '../k8s/kube-object.js';
import type { Rule } from '../policy/policy.js';
import { ruleId } from '../policy/rule-ref.js';
import { printable } from '../util/text.js';
import { failuresOf, type Observed } from './expectation.js';
import { REFUSED_EARLIER, whatRulesDid } from './explain.js';
import { judgeAsWritten } from './judge-as-written.js';
import { distinct } from './problems.js';
import { SimulatedCluster } from './simulated-cluster.js';
import { isSuite, loadSuite, readSuites, type Suite, type TestCase } from './suite.js';

export interface CaseResult {
  readonly name: string;
  readonly location: Location;
  /** Lines that say what was not as expected, and what the rules did. None if the case passed. */
  readonly failure: readonly string[];
  /** It neither passed nor failed. */
  readonly skipped?: true;
  readonly seconds: number;
}

export interface SuiteResult {
  readonly name: string;
  readonly location: Location;
  readonly cases: readonly CaseResult[];
}

export interface TestReport {
  /** False if a case failed, or there was none. */
  readonly passed: boolean;
  readonly suites: readonly SuiteResult[];
  /** The rules, as `policy/rule`, that no case made fire. */
  readonly unfired: readonly { readonly rule: string; readonly location: Location }[];
  /** From compiling the policies, and on how a suite of another tool was run. */
  readonly warnings: readonly Problem[];
}

export const hasFailed = ({ failure }: CaseResult): boolean => failure.length > 0;

async function observe(testCase: TestCase): Promise<Observed> {
  const { policies, catalog, inventory, request, now } = testCase;
  const cluster = SimulatedCluster.start(policies, catalog, {
    now,
    phases: ['admission', 'control'],
    serverDefaults: testCase.serverDefaults ? serverDefaultsOf(inventory, catalog) : undefined,
  });
  for (const object of inventory) cluster.store(object);
  for (let made = 1; made < testCase.repeat; made++) await cluster.play(request);
  const outcome = await cluster.play(request, true);
  const isStored = outcome.allowed && request.subresource === '' && request.operation !== 'DELETE';
  const {
    generated = [],
    errors = [],
    explanations = [],
  } = isStored ? cluster.generatedFor(testCase.serverDefaults ? outcome.validated : outcome.object) : {};
  const changes = outcome.explanations?.filter((explanation) => explanation.outcome === 'changed') ?? [];
  const cutOff = outcome.explanations?.filter(({ notes }) => notes.includes(REFUSED_EARLIER)) ?? [];
  const unasked = outcome.allowed ? [] : policies.rules.filter(({ type }) => type === 'generate');
  return {
    ...outcome,
    explanations: [
      ...(outcome.explanations ?? []).filter(
        (one) => !explanations.some((own) => ruleId(own) === ruleId(one)),
      ),
      ...explanations,
    ],
    changed: changes.map(ruleId),
    unreached: [...cutOff.map(ruleId), ...unasked.map(({ id }) => id)],
    errors: [...outcome.errors, ...errors],
    generated,
    fired: [...[...outcome.violations, ...changes].map(ruleId), ...generated.map(({ rule }) => rule)],
  };
}

function locationOf(rule: Rule, { policyDocuments, policies, location }: TestCase): Location {
  const index = policies.policies.find(({ name }) => name === rule.policy)?.rules.indexOf(rule) ?? 0;
  const document = policyDocuments.find(
    ({ value }) => kindOf(value).kind === 'GatePolicy' && nameOf(value) === rule.policy,
  );
  return document?.locate(['spec', 'rules', index]) ?? location;
}

/** Rules are told apart by where they are written, since two suites may each have a policy of one name. */
type Coverage = Map<string, { rule: string; location: Location; hasFired: boolean }>;

async function runCase(testCase: TestCase, coverage: Coverage): Promise<CaseResult> {
  const { name, location, expect, policies } = testCase;
  const start = performance.now();
  const observed = await observe(testCase);
  for (const rule of policies.rules) {
    const written = locationOf(rule, testCase);
    const key = `${formatLocation(written)} ${rule.id}`;
    const hasFired = (coverage.get(key)?.hasFired ?? false) || observed.fired.includes(rule.id);
    coverage.set(key, { rule: rule.id, location: written, hasFired });
  }
  const failures = failuresOf(
    expect,
    observed,
    policies.rules.map(({ id }) => id),
  );
  const failure = failures.length > 0 ? [...failures, ...whatRulesDid(observed)] : [];
  return { name, location, failure, seconds: (performance.now() - start) / 1000 };
}

async function runForeignCase({ name, location, run }: ForeignCase): Promise<CaseResult> {
  const start = performance.now();
  const result = await run(judgeAsWritten);
  const outcome =
    result === 'skipped' ? ({ failure: [], skipped: true } as const) : { failure: result.map(printable) };
  return { name, location, ...outcome, seconds: (performance.now() - start) / 1000 };
}

async function runSuite(
  { name, location, cases }: Suite | ForeignSuite,
  coverage: Coverage,
): Promise<SuiteResult> {
  const results: CaseResult[] = [];
  for (const one of cases) results.push(await ('run' in one ? runForeignCase(one) : runCase(one, coverage)));
  if (cases.length === 0)
    results.push({ name: 'has cases', location, failure: ['the suite has no case'], seconds: 0 });
  return { name, location, cases: results };
}

const warningsOf = (suite: Suite | ForeignSuite): readonly Problem[] =>
  'warnings' in suite ? suite.warnings : suite.cases.flatMap(({ warnings }) => warnings);

/**
 * Runs the GateTests in these files and directories, and the suites that are in the `foreign` format. Throws an
 * InputError if one of them can't be loaded.
 */
export async function runSuites(paths: readonly string[], foreign?: SuiteFormat): Promise<TestReport> {
  const loaded = await readSuites<Suite | ForeignSuite>(paths, (document) => {
    if (foreign?.recognises(document)) return foreign.load(document);
    return isSuite(document) ? loadSuite(document) : undefined;
  });
  const coverage: Coverage = new Map();
  const suites: SuiteResult[] = [];
  for (const suite of loaded) suites.push(await runSuite(suite, coverage));
  return {
    passed: suites.length > 0 && !suites.some(({ cases }) => cases.some(hasFailed)),
    suites,
    unfired: [...coverage.values()]
      .filter(({ hasFired }) => !hasFired)
      .map(({ rule, location }) => ({ rule, location })),
    warnings: distinct(loaded.flatMap(warningsOf)),
  };
}
