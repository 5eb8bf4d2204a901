import type { Context } from '../expression/context.js';
import { readsAny, type RecordedRead } from '../expression/reads.js';
import type { Capability } from './capabilities.js';
import type { Match } from './match/match.js';
import type { Route, Rule } from './policy.js';
import { auditRoutes } from './requests/routes.js';
import type { RuleTypeName } from './rules/index.js';
import type { Action, RuleSpec } from './schema.js';

export function whyNeedsRequest(reads: readonly RecordedRead[], match: Match): string | undefined {
  if (readsAny(reads, 'oldObject')) return 'it reads the old object';
  if (readsAny(reads, 'authorizer')) return 'it asks the authorizer';
  if (readsAny(reads, 'request')) return 'it reads the request';
  return match.needsRequester ? 'it depends on the requester' : undefined;
}

interface RunSettings {
  readonly typeName: RuleTypeName;
  readonly action: Action;
  readonly runAt: NonNullable<RuleSpec['runAt']>;
  /** Those of every capability, whatever `runAt` says. */
  readonly routes: readonly Route[];
  /** Why it can't judge an object without a request, if so. */
  readonly needsRequest: string | undefined;
  readonly readsNow: boolean;
}

/** Which of a rule's capabilities run at admission, in an audit and in a controller. */
export function whereItRuns(
  capabilities: readonly Capability[],
  { typeName, action, runAt, routes, needsRequest, readsNow }: RunSettings,
  at: Context,
): Pick<Rule, 'routes' | 'audits' | 'auditSkipReason' | 'controllers'> {
  const controllers = capabilities.filter((capability) => capability.type === 'controller');
  // Under Warn or Audit a rule changes nothing in the cluster.
  const running = action === 'Deny' ? controllers : [];
  const [first] = controllers;
  if (first && controllers.length === capabilities.length) {
    if (readsNow) at.error(`${typeName} follows changes of objects, not the clock, so it can't read now`);
    if (needsRequest)
      at.error(
        `${typeName} follows stored objects, not requests, so it can't read request or oldObject, or match users`,
      );
    return {
      routes: [],
      audits: [],
      auditSkipReason: `it ${first.summary}, and judges none`,
      controllers: running,
    };
  }

  const atAdmission = runAt.includes('Admission');
  const audits = auditRoutes(routes);
  const reason =
    needsRequest ?? (audits.length === 0 ? 'it judges requests that store no object' : undefined);
  if (reason && !atAdmission)
    at.warn(`this rule never runs: runAt leaves out Admission, and an audit skips it because ${reason}`);
  const auditSkipReason = runAt.includes('Background') ? reason : 'its runAt leaves out Background';
  return {
    routes: atAdmission ? routes : [],
    audits: auditSkipReason ? [] : audits,
    auditSkipReason,
    // Beside other capabilities, a controller only supports what they do at admission.
    controllers: atAdmission ? running : [],
  };
}
