import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { exportVap } from '../../src/convert/export/export-vap.js';
import { StaticEngine } from '../../src/engine/static-engine.js';
import { kindOf } from '../../src/k8s/kinds.js';
import { parseRequest } from '../../src/k8s/review.js';
import { systemClock } from '../../src/util/clock.js';
import { eventually } from './eventually.js';
import { configMap } from './fixtures/objects.js';
import { ok } from './plane/raw-api.js';

const ADMISSION = 'admissionregistration.k8s.io/v1';
const ECHO = 418;
/** Past this, the API server drops warnings. */
const MAX_WARNING_LENGTH = 4096;
const WARNING = /ValidatingAdmissionPolicy '(p\d+)' with binding 'p\d+': (.*)"$/;

/** An error quotes its expression, and a warning with a line break in it is dropped. */
const onOneLine = (spec) =>
  JSON.parse(JSON.stringify(spec), (key, value) =>
    key === 'expression' ? value.replace(/\n */g, ' ') : value,
  );

const SENTINEL = {
  matchConstraints: {
    resourceRules: [
      { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] },
    ],
  },
  validations: [{ expression: 'false' }],
};

/**
 * Puts one request to exported policies and to Tallygate. Each set of policies is installed for one requester's uid,
 * and bound with Warn, so that every rule's result is seen. A webhook then refuses the request with its own
 * AdmissionReview, so nothing is stored, and Tallygate judges exactly what the API server saw.
 */
export class VapBench {
  private server;
  private count = 0;
  private readonly rules = new Map<string, string>();
  private readonly namespaces = new Map();

  constructor(private readonly plane) {}

  async start() {
    const [cert, key] = ['crt', 'key'].map((end) =>
      readFileSync(join(this.plane.directory, `apiserver.${end}`)),
    );
    this.server = createServer({ cert, key }, async (call, reply) => {
      const { request, ...review } = (await json(call)) as { request: { uid: string } };
      const status = { code: ECHO, message: JSON.stringify(request) };
      reply.setHeader('content-type', 'application/json');
      reply.end(JSON.stringify({ ...review, response: { uid: request.uid, allowed: false, status } }));
    }).listen(0, '127.0.0.1');
    await once(this.server, 'listening');
    const webhook = {
      name: 'echo.example.com',
      clientConfig: {
        url: `https://127.0.0.1:${this.server.address().port}`,
        caBundle: cert.toString('base64'),
      },
      rules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], operations: ['*'] }],
      matchConditions: [
        { name: 'bench', expression: "request.userInfo.?uid.orValue('').startsWith('bench')" },
      ],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
      timeoutSeconds: 30,
    };
    const { api } = this.plane;
    const metadata = { name: 'bench' };
    await ok(
      api.create({
        apiVersion: ADMISSION,
        kind: 'ValidatingWebhookConfiguration',
        metadata,
        webhooks: [webhook],
      }),
    );
    const rbac = 'rbac.authorization.k8s.io';
    await ok(
      api.create({
        apiVersion: `${rbac}/v1`,
        kind: 'ClusterRoleBinding',
        metadata,
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'cluster-admin' },
        subjects: [{ apiGroup: rbac, kind: 'Group', name: 'system:authenticated' }],
      }),
    );
  }

  stop() {
    this.server?.close();
    this.server?.closeAllConnections();
  }

  /** Exports a set of policies and applies the result. Call `settle` before asking. */
  async install(set, catalog, now = Date.now()) {
    const uid = `bench-${this.count++}`;
    const { objects, remarks } = exportVap(set, { catalog, exemptNamespaces: [], now });
    const policies = objects.filter(({ kind }) => kind === 'ValidatingAdmissionPolicy');
    await Promise.all(
      policies.map(({ metadata, spec }) => this.add(uid, metadata.annotations['tallygate.dev/rule'], spec)),
    );
    return { uid, set, catalog, remarks, now, exported: policies.length };
  }

  /** Watches deliver in order, so once the newest policy is enforced, all are. */
  async settle() {
    const uid = `bench-${this.count++}`;
    await this.add(uid, 'sentinel', SENTINEL);
    await eventually(
      async () => {
        const reply = await this.send(uid, { object: configMap('default', 'sentinel') }, true);
        return reply.status === ECHO && reply.warnings.length > 0;
      },
      { timeoutMs: 150_000, intervalMs: 200 },
    );
  }

  /** Creates a Namespace, or gives it these labels and annotations and no others. */
  async useNamespace(name, { labels, annotations } = {}) {
    const wanted = JSON.stringify([labels, annotations]);
    if (this.namespaces.get(name)?.wanted === wanted) return;
    const { api } = this.plane;
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels, annotations } };
    const created = await api.create(namespace);
    const stored = await ok(created.status === 409 ? api.replace(namespace) : created);
    this.namespaces.set(name, { wanted, stored });

    // Admission reads Namespaces from a cache.
    this.probe ??= this.addProbe();
    const uid = await this.probe;
    await eventually(async () => {
      const { warnings } = await this.send(uid, { object: configMap(name, 'probe') }, true);
      return warnings.some((warning) => warning.endsWith(`: ${stored.metadata.resourceVersion}"`));
    });
  }

  /**
   * The rules that object to a request, according to each side; or `refusal`, if the request never reached admission.
   * `stored` is the object that the request changes, deletes or addresses a subresource of.
   */
  async ask({ uid, set, catalog, remarks, now }, request) {
    const reply = await this.send(uid, request);
    if (reply.status !== ECHO) return { refusal: reply.body.message ?? String(reply.status) };
    if (reply.warnings.join('').length > MAX_WARNING_LENGTH + reply.warnings.length * '299 - ""'.length)
      throw new Error('Too many rules object to this request for their warnings to be complete.');
    const { message } = reply.body;
    const review = parseRequest(JSON.parse(message.slice(message.indexOf('{'))));

    const staticEngine = StaticEngine.empty(set, catalog, { ...systemClock, now: () => now });
    const namespace = this.namespaces.get(review.namespace)?.stored;
    for (const object of [namespace, request.stored]) if (object) staticEngine.store(object);
    const { violations, errors } = await staticEngine.engine.validate(review);
    const isOmitted = ({ type, requests }) =>
      type === 'omission' &&
      (requests === undefined ||
        (requests === 'scale' && review.subresource === 'scale') ||
        (requests === 'pod templates' && review.kind.kind !== 'Pod'));
    const idOf = ({ policy, rule }) => `${policy}/${rule}`;
    // Under Warn and Audit, whether an error comes with a warning is no part of the verdict.
    const isAdvisory = (id) => set.rules.find((rule) => rule.id === id).action !== 'Deny';
    const passedOver = [
      ...remarks.filter(isOmitted).map(({ rule }) => rule),
      ...errors.map(idOf).filter(isAdvisory),
    ];
    const compared = (ids) => [...new Set(ids)].filter((id) => !passedOver.includes(id)).sort();

    const warnings = reply.warnings.map((warning) => WARNING.exec(warning)).filter(Boolean);
    const messages = warnings.map(([, name, text]) => [this.rules.get(name), text.replace(/\\(.)/g, '$1')]);
    return {
      kubernetes: compared(messages.map(([id]) => id)),
      tallygate: compared([...violations, ...errors.filter(({ failsClosed }) => failsClosed)].map(idOf)),
      messages,
      violations,
      review,
    };
  }

  private probe?: Promise<string>;

  private async addProbe() {
    const uid = `bench-${this.count++}`;
    const validations = [
      { expression: 'false', messageExpression: 'namespaceObject.metadata.resourceVersion' },
    ];
    await this.add(uid, 'probe', { ...SENTINEL, validations });
    return uid;
  }

  private async add(uid, rule, spec) {
    const metadata = { name: `p${this.count++}` };
    this.rules.set(metadata.name, rule);
    const own = { name: 'bench', expression: `request.userInfo.?uid.orValue('') == '${uid}'` };
    const reply = await this.plane.api.create({
      apiVersion: ADMISSION,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: onOneLine({ ...spec, matchConditions: [own, ...(spec.matchConditions ?? [])] }),
    });
    if (reply.status !== 201) throw new Error(`The API server refused ${rule}: ${reply.body.message}`);
    const binding = { policyName: metadata.name, validationActions: ['Warn'] };
    await ok(
      this.plane.api.create({
        apiVersion: ADMISSION,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata,
        spec: binding,
      }),
    );
  }

  private send(uid, { object, stored, operation, subresource = '', userInfo = {} }, dryRun = false) {
    const { api } = this.plane;
    const headers = {
      'impersonate-user': userInfo.username || 'someone',
      'impersonate-uid': uid,
      ...(userInfo.groups?.length && { 'impersonate-group': userInfo.groups }),
    };
    const options = { headers, subresource, dryRun };
    if (!stored) return api.create(object, options);
    if (operation === 'DELETE') return api.delete(stored, options);
    if (operation === 'CONNECT') {
      const query = {
        command: object.command?.[0] ?? 'sh',
        stdout: true,
        ...(object.container && { container: object.container }),
      };
      return api.get(stored, { ...options, query });
    }
    const { resourceVersion, uid: storedUid, namespace, name } = stored.metadata;
    const body = {
      ...object,
      metadata: { ...object.metadata, namespace, name, resourceVersion, uid: storedUid },
    };
    if (kindOf(object).kind === kindOf(stored).kind) return api.replace(body, options);
    return api.call(subresource === 'scale' ? 'PUT' : 'POST', stored, true, body, options);
  }
}
