import { API_VERSION } from '../k8s/api-group.js';
import { nameOf, uidOf } from '../k8s/kube-object.js';
import { formatTime } from '../k8s/time.js';
import { GATE_EXCEPTIONS } from '../kube/resources.js';
import type { Exception } from '../policy/exception.js';
import type { PolicyLoader } from '../replica/policies/policy-loader.js';
import { WorkQueue, type Runtime } from '../util/work-queue.js';
import type { EventRecorder } from './events/event-recorder.js';
import type { Controller } from './manager.js';

/** Timers don't follow the wall clock when it is set. */
const LONGEST_WAIT_MS = 60_000;
/** The API server keeps an Event for an hour, so one that is this recent and was announced is still there to say so. */
const STILL_NEWS_MS = 3_000_000;

/** Calls back once in a term for each exception that expires, or did so up to `lookBackMs` before the term began. */
export const onExpiry = (
  runtime: Runtime,
  loader: PolicyLoader,
  lookBackMs: number,
  expired: (exception: Exception, uid: string | undefined) => void,
): Controller => ({
  run(signal) {
    const since = runtime.clock.now() - lookBackMs;
    let told = new Set<string>();
    const look = (): void => {
      const now = runtime.clock.now();
      const past = new Set<string>();
      let next = now + LONGEST_WAIT_MS;
      for (const { accepted, object, isFromFile } of loader.exceptions.values()) {
        if (!accepted || accepted.expiresAt < since) continue;
        const key = `${uidOf(object)} ${nameOf(object)} ${accepted.expiresAt}`;
        if (accepted.expiresAt > now) next = Math.min(next, accepted.expiresAt);
        else past.add(key);
        if (past.has(key) && !told.has(key)) expired(accepted, isFromFile ? undefined : uidOf(object));
      }
      told = past;
      queue.triggerAfter(next - now);
    };
    const queue = new WorkQueue('see which exceptions have expired', look, runtime);
    return queue.runUntil(signal, [loader.acceptedChanged]);
  },
});

/** Says in the log, and by an Event on the exception, that it has expired: also if no replica was elected at the time. */
export const expiryAnnouncer = (
  runtime: Runtime,
  loader: PolicyLoader,
  recorder?: EventRecorder,
): Controller =>
  onExpiry(runtime, loader, STILL_NEWS_MS, ({ name, spec, expiresAt }, uid) => {
    const expires = formatTime(expiresAt);
    const policies = [...new Set(spec.policies.map((policy) => policy.name))];
    runtime.logger.warn({ exception: name, expires, policies }, 'an exception has expired');
    if (uid === undefined) return;
    recorder?.record({
      about: { apiVersion: API_VERSION, kind: GATE_EXCEPTIONS.kind, name, uid },
      reason: 'Expired',
      topic: expires,
      isOnce: true,
      message: `It expired at ${expires}, and what it covered is judged again by ${policies.join(', ')}. Extend spec.expires, or delete it.`,
    });
  });
