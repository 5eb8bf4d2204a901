import type { FieldSet } from '../k8s/field-set.js';
import { kindName, NAMESPACE, sameKind } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { ObjectSink } from '../k8s/object-sink.js';
import type { WatchSource } from './cluster-view.js';

/** Why something that a policy needs is not to be had. */
export interface NotReadyReason {
  readonly reason: 'Syncing' | 'Stale' | 'Forbidden' | 'UnknownKind' | 'OutOfMemory';
  readonly message: string;
}

/** Keeps one sink current: a watch, or files. */
export interface Feed {
  /** Asked on the request path. */
  isStale(): boolean;
  /** What keeps it from delivering, if it knows. */
  whyNotReady(): NotReadyReason | undefined;
  /** One namespace's objects as they are now. Absent where a source is read only once. */
  list?(namespace: string): AsyncIterable<KubeObject>;
  stop(): void;
}

/** Starts a feed, whose objects need to have only `fields`. It delivers nothing before it has returned. */
export type OpenFeed = (source: WatchSource, fields: FieldSet, sink: ObjectSink) => Feed;

export function sourceName({ kind, namespace }: WatchSource): string {
  if (sameKind(kind, NAMESPACE)) return NAMESPACE.kind;
  return namespace ? `${kindName(kind)} in ${namespace}` : kindName(kind);
}
