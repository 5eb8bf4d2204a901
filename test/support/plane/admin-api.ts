import { RawApi, type CallOptions, type Reply } from './raw-api.js';

const NOT_READY = 'node.kubernetes.io/not-ready';

/**
 * The administrator's client. The default admission plugins refuse a pod until its namespace has the ServiceAccount
 * `default`, and taint a new Node. Controllers see to both in their own time; this does it before the test goes on.
 */
export class AdminApi extends RawApi {
  override async request(method: string, path: string, body?: unknown, options: CallOptions = {}) {
    const reply = await super.request(method, path, body, options);
    if (reply.status !== 201 || options.dryRun) return reply;
    if (reply.body.kind === 'Namespace') await this.addDefaultServiceAccount(reply.body.metadata.name);
    return reply.body.kind === 'Node' ? this.withoutStartupTaint(reply) : reply;
  }

  /** A controller may have been quicker, or a policy may refuse it, as it would the controller. */
  async addDefaultServiceAccount(namespace: string) {
    await this.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'default' } });
  }

  private async withoutStartupTaint(created: Reply): Promise<Reply> {
    const taints = created.body.spec.taints?.filter(({ key }) => key !== NOT_READY);
    const { status, body } = await this.patch(created.body, { spec: { taints } });
    return status === 200 ? { ...created, body } : created;
  }
}
