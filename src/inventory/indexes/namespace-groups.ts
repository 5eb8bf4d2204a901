import { namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import type { ByteMeter, Index } from '../cluster-view.js';
import { MAP_ENTRY_BYTES, textBytes } from '../heap-size.js';
import type { ReadObject } from './totals.js';

const bytesOf = (group: string): number => 2 * MAP_ENTRY_BYTES + textBytes(group);

/** The groups that each namespace's objects fall in. */
export class NamespaceGroups implements Index {
  /** With the number of members. */
  private readonly byNamespace = new Map<string, Map<string, number>>();

  constructor(
    private readonly groupOf: ReadObject<string>,
    private readonly meter: ByteMeter,
  ) {}

  add(object: KubeObject, namespace: KubeObject | undefined, room: number, node?: KubeObject): boolean {
    const group = this.groupOf(object, namespace, node);
    if (group === undefined) return true;
    const name = namespaceOf(object);
    const groups = this.byNamespace.get(name) ?? new Map<string, number>();
    if (!groups.has(group)) {
      if (bytesOf(group) > room) return false;
      this.meter.charge(name, bytesOf(group));
    }
    this.byNamespace.set(name, groups.set(group, (groups.get(group) ?? 0) + 1));
    return true;
  }

  remove(object: KubeObject, namespace: KubeObject | undefined, node?: KubeObject): void {
    const group = this.groupOf(object, namespace, node);
    const name = namespaceOf(object);
    const groups = this.byNamespace.get(name);
    if (group === undefined || !groups) return;
    const left = (groups.get(group) ?? 0) - 1;
    if (left > 0) return void groups.set(group, left);
    this.meter.charge(name, -bytesOf(group));
    if (groups.delete(group) && groups.size === 0) this.byNamespace.delete(name);
  }

  in(namespace: string): Iterable<string> {
    return this.byNamespace.get(namespace)?.keys() ?? [];
  }
}
