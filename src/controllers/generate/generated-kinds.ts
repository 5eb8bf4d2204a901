import type { KubeObject } from '../../k8s/kube-object.js';
import { LEASES } from '../../kube/resources.js';
import { NAMES, type Installation } from '../../replica/installation.js';
import { textAt } from '../../util/json.js';

const ANNOTATION = 'tallygate.dev/generated-kinds';

/**
 * The kinds of which companions may exist, as `groupKind`s. They are stored, so that companions are found and
 * removed even if their policy was deleted while Tallygate was down; a finalizer would block that deletion.
 */
export class GeneratedKinds {
  private stored?: { object: KubeObject | undefined };

  constructor(private readonly installation: Installation) {}

  async read(): Promise<string[]> {
    const { client, namespace } = this.installation;
    this.stored ??= { object: await client.get(LEASES, namespace, NAMES.generatedKinds) };
    return (
      textAt(this.stored.object, 'metadata', 'annotations', ANNOTATION)?.split(' ').filter(Boolean) ?? []
    );
  }

  async write(kinds: Iterable<string>): Promise<void> {
    const { client, namespace } = this.installation;
    const text = [...new Set(kinds)].sort().join(' ');
    if (text === (await this.read()).join(' ')) return;
    const resourceVersion = textAt(this.stored?.object, 'metadata', 'resourceVersion');
    const metadata = {
      name: NAMES.generatedKinds,
      namespace,
      resourceVersion,
      annotations: { [ANNOTATION]: text },
    };
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata };
    this.stored = undefined;
    this.stored = {
      object: await (resourceVersion ? client.replace(LEASES, lease) : client.create(LEASES, lease)),
    };
  }
}
