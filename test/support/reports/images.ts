import { deployment } from '../fixtures/objects.js';
import { gatePolicy } from '../policies.js';

/** Every container's image must come from `ok/`. */
export const imagesPolicy = ({ message, match, ...spec }: Record<string, object | string> = {}) =>
  gatePolicy('images', {
    match: { kinds: ['Pod'], ...(match as object) },
    ...spec,
    rules: [
      {
        name: 'registry',
        message,
        forEach: { path: 'containers[*]', as: 'container' },
        require: [{ path: 'container.image', like: 'ok/*' }],
      },
    ],
  });

/** From `{name: image}`. */
export const containersOf = (images: Record<string, string>) => ({
  containers: Object.entries(images).map(([name, image]) => ({ name, image })),
});

export const deploymentOf = (namespace: string, name: string, images: Record<string, string>, replicas = 1) =>
  deployment(namespace, name, replicas, {
    spec: { template: { metadata: { labels: { app: name } }, spec: containersOf(images) } },
  });
