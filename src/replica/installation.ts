import type { KubeApi } from '../kube/client/kube-api.js';
import type { Restores } from '../kube/watch/restores.js';
import type { Runtime } from '../util/work-queue.js';

/** The names of what Tallygate keeps in a cluster. The chart grants access to them by name. */
export const NAMES = {
  webhooks: 'tallygate',
  secret: 'tallygate-certs',
  reader: 'tallygate-reader',
  ledger: 'tallygate',
  generatedKinds: 'tallygate-generated-kinds',
} as const;

/** One Tallygate in one cluster. */
export interface Installation extends Runtime {
  readonly client: KubeApi;
  readonly restores: Restores;
  /** Where its Secret, ledger and Leases live. */
  readonly namespace: string;
  /** Names and globs. Never sent to the webhook, nor generated into. Its own namespace is among them. */
  readonly exemptNamespaces: readonly string[];
}
