import type { NotReadyReason } from '../../inventory/feed.js';
import { kindName, type ApiResource, type KindCatalog, type KindRef } from '../../k8s/kinds.js';
import type { RequiredPermission } from '../../policy/capabilities.js';
import { Emitter } from '../../util/emitter.js';
import { dig } from '../../util/json.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Installation } from '../installation.js';

export const unknownKind = (kind: KindRef): NotReadyReason => ({
  reason: 'UnknownKind',
  message: `the cluster does not serve ${kindName(kind)}`,
});

export function forbidden(
  { group, plural }: ApiResource,
  namespace: string,
  verbs: readonly string[],
): NotReadyReason {
  const rule = `{apiGroups: ["${group}"], resources: [${plural}], verbs: [${verbs.join(', ')}]}`;
  const role = namespace ? `a Role in ${namespace}` : 'a ClusterRole';
  return {
    reason: 'Forbidden',
    message: `Tallygate's ServiceAccount lacks a permission; add this rule to ${role} that it has: ${rule}`,
  };
}

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
// RBAC can't be watched without the right to read it, so every answer is asked for again.
const RECHECK_REFUSED_MS = 3000;
const RECHECK_ALLOWED_MS = 30_000;
// Policies can need thousands of reviews. Sent at once, they would queue ahead of the Lease's renewal in the API server.
const QUESTIONS_AT_ONCE = 8;
const GAP_MS = 100;

interface Question {
  readonly attributes: { group: string; resource: string; namespace: string; verb: string };
  isAllowed?: boolean;
  /** When to ask next, on the monotonic clock. One that was never asked goes first. */
  dueAt: number;
  isStillAsked: boolean;
}

/** Whether Tallygate may do what no watch proves: live reads, labelling nodes, writing companions. */
export class Permissions {
  /** An answer has come, or is not what it was. */
  readonly changed = new Emitter();
  private readonly questions = new Map<string, Question>();
  private readonly queue: WorkQueue;

  constructor(
    private readonly installation: Installation,
    private readonly catalog: () => KindCatalog,
  ) {
    this.queue = new WorkQueue('check its permissions', () => this.askWhatIsDue(), installation);
  }

  stop(): void {
    this.queue.stop();
  }

  whyNotReady(required: RequiredPermission): NotReadyReason | undefined {
    const { kind, verbs } = required;
    const { namespace } = required.isInOwnNamespace ? this.installation : required;
    const resource = this.catalog().find(kind);
    if (!resource) return unknownKind(kind);
    const answers = verbs.map(
      (verb) =>
        this.question({ group: resource.group, resource: resource.plural, namespace, verb }).isAllowed,
    );
    if (answers.includes(false)) return forbidden(resource, namespace, verbs);
    return answers.includes(undefined)
      ? { reason: 'Syncing', message: `access to ${resource.plural} is being checked` }
      : undefined;
  }

  /** Forgets whatever was not asked about since the last call. */
  sweep(): void {
    for (const [key, question] of this.questions) {
      if (!question.isStillAsked) this.questions.delete(key);
      question.isStillAsked = false;
    }
  }

  private question(attributes: Question['attributes']): Question {
    const key = Object.values(attributes).join(' ');
    let question = this.questions.get(key);
    if (!question) {
      this.questions.set(key, (question = { attributes, dueAt: -Infinity, isStillAsked: true }));
      this.queue.trigger();
    }
    question.isStillAsked = true;
    return question;
  }

  private async askWhatIsDue(): Promise<void> {
    const { clock } = this.installation;
    const due = [...this.questions.values()].filter(({ dueAt }) => dueAt <= clock.monotonic());
    const batch = due.sort((left, right) => left.dueAt - right.dueAt || 0).slice(0, QUESTIONS_AT_ONCE);
    await Promise.all(batch.map((question) => this.ask(question)));
    const next = [...this.questions.values()].reduce((first, { dueAt }) => Math.min(first, dueAt), Infinity);
    if (next === -Infinity) this.queue.trigger();
    else if (next < Infinity) this.queue.triggerAfter(Math.max(next - clock.monotonic(), GAP_MS));
  }

  private async ask(question: Question): Promise<void> {
    const { client, clock } = this.installation;
    const body = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectAccessReview',
      spec: { resourceAttributes: question.attributes },
    };
    // If it fails, the others get their turn first.
    question.dueAt = clock.monotonic();
    const isAllowed = dig(await client.request('POST', REVIEWS, { body }), 'status', 'allowed') === true;
    question.dueAt = clock.monotonic() + (isAllowed ? RECHECK_ALLOWED_MS : RECHECK_REFUSED_MS);
    if (isAllowed === question.isAllowed) return;
    question.isAllowed = isAllowed;
    this.changed.emit();
  }
}
