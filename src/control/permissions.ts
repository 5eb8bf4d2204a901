import type { Source } from '../expression/cluster-view.js';
import type { Obstacle } from '../inventory/feed.js';
import { dig } from '../model/json.js';
import { kindName, type ApiResource, type KindCatalog, type KindRef } from '../model/kinds.js';
import type { Installation } from './installation.js';
import { Reconciler } from './reconciler.js';

export interface Need extends Source {
  readonly verbs: readonly string[];
}

export const unknownKind = (kind: KindRef): Obstacle => ({
  reason: 'UnknownKind',
  message: `the cluster does not serve ${kindName(kind)}`,
});

export function forbidden(
  { group, plural }: ApiResource,
  namespace: string,
  verbs: readonly string[],
): Obstacle {
  const rule = `{apiGroups: ["${group}"], resources: [${plural}], verbs: [${verbs.join(', ')}]}`;
  const role = namespace ? `a Role in ${namespace}` : 'a ClusterRole';
  return {
    reason: 'Forbidden',
    message: `Tallygate's ServiceAccount lacks a permission; add this rule to ${role} that it has: ${rule}`,
  };
}

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const RECHECK_MS = 3000;

interface Question {
  readonly attributes: { group: string; resource: string; namespace: string; verb: string };
  isAllowed?: boolean;
  isStillAsked: boolean;
}

/** Whether Tallygate may do what no watch proves: live reads, labelling nodes, writing companions. */
export class Permissions {
  private readonly questions = new Map<string, Question>();
  private readonly reconciler: Reconciler;

  constructor(
    private readonly installation: Installation,
    private readonly catalog: () => KindCatalog,
    private readonly onChange: () => void,
  ) {
    this.reconciler = new Reconciler('check its permissions', () => this.ask(), installation);
  }

  stop(): void {
    this.reconciler.stop();
  }

  obstacle({ kind, namespace, verbs }: Need): Obstacle | undefined {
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
      this.questions.set(key, (question = { attributes, isStillAsked: true }));
      this.reconciler.trigger();
    }
    question.isStillAsked = true;
    return question;
  }

  /** RBAC can't be watched without the right to read it, so a refusal is asked about again. */
  private async ask(): Promise<void> {
    const open = [...this.questions.values()].filter(({ isAllowed }) => !isAllowed);
    await Promise.all(
      open.map(async (question) => {
        const body = {
          apiVersion: 'authorization.k8s.io/v1',
          kind: 'SelfSubjectAccessReview',
          spec: { resourceAttributes: question.attributes },
        };
        const isAllowed =
          dig(await this.installation.client.request('POST', REVIEWS, { body }), 'status', 'allowed') ===
          true;
        if (isAllowed === question.isAllowed) return;
        question.isAllowed = isAllowed;
        this.onChange();
      }),
    );
    if (open.some(({ isAllowed }) => !isAllowed)) this.reconciler.triggerAfter(RECHECK_MS);
  }
}
