import type { ApiResource } from '../../k8s/kinds.js';
import type { ObjectSink } from '../../k8s/object-sink.js';
import { Pacer } from '../../util/pacer.js';
import type { KubeApi } from '../client/kube-api.js';
import { listPages, type ListOptions, type ListPage } from './list-pages.js';

/**
 * Fills an inventory's sinks from one list, with no watch after it, and yields each page once they have it. The sinks
 * are told that the list is complete only if it was read to the end.
 */
export async function* listInto(
  client: KubeApi,
  resource: ApiResource,
  sinks: readonly ObjectSink[],
  options: Omit<ListOptions, 'onExpired'>,
  pacer = new Pacer(options.signal),
): AsyncGenerator<ListPage, void> {
  // No watch has to start from the list's resourceVersion, so a list that etcd compacts away can go on in a newer one.
  for await (const page of listPages(client, resource, { ...options, onExpired: 'resume' })) {
    for (const sink of sinks) {
      for (const object of page.items) {
        sink.upsert(object);
        if (pacer.isDue) await pacer.turn();
      }
    }
    yield page;
  }
  for (const sink of sinks) await pacer.finish(sink.endList());
}
