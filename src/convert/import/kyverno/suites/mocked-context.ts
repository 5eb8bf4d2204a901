// A value that stands in for a rule's context entry becomes the object that the entry would have read.
import { apiVersionOf, type KindCatalog } from '../../../../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../../../../k8s/kube-object.js';
import { isObject, own, textAt, withValueAt, type Json, type JsonObject } from '../../../../util/json.js';
import { stepsOfKey, type MockedValue } from './mocks.js';

const OBJECT_PATH = /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/namespaces\/([^/]+))?\/([^/?]+)\/([^/?]+)$/;
const PLAIN_FIELDS = /^(([A-Za-z_]\w*|"[^"]*")(\.|$))*$/;
const FIX = 'give the objects that it stands for under clusterResources instead';

function entryPath(entry: JsonObject): string | undefined {
  const name = textAt(entry, 'configMap', 'name');
  const namespace = textAt(entry, 'configMap', 'namespace') || 'default';
  return name ? `/api/v1/namespaces/${namespace}/configmaps/${name}` : textAt(entry, 'apiCall', 'urlPath');
}

/** The object, with only what identifies it, and the place of the mocked value in it. */
export function mockedPlace(
  entry: JsonObject,
  mock: MockedValue,
  object: KubeObject,
  catalog: KindCatalog,
): { blank: KubeObject; steps: string[] } {
  const request = { object, name: nameOf(object), namespace: namespaceOf(object) };
  const path = entryPath(entry)?.replace(
    /\{\{\s*request\.([\w."/-]+)\s*\}\}/g,
    (whole, key: string) => textAt(request, ...stepsOfKey(key)) ?? whole,
  );
  const [, group = '', version = '', namespace, plural = '', name = ''] = OBJECT_PATH.exec(path ?? '') ?? [];
  const resource = catalog.findByPlural(group, plural);
  if (path === undefined && !isObject(own(entry, 'globalReference')))
    throw mock.refusal('replaces what the rule works out itself; take it out');
  if (!resource || path?.includes('{{')) throw mock.refusal(`is not a part of one known object; ${FIX}`);
  const jmesPath = textAt(entry, 'apiCall', 'jmesPath')?.trim() ?? '';
  // A default after `||` doesn't matter where the field has a value.
  const [fields = ''] = mock.value ? jmesPath.split(/\s*\|\|/) : [jmesPath];
  if (!PLAIN_FIELDS.test(fields)) throw mock.refusal(`is computed by jmesPath; ${FIX}`);
  const metadata: Json = { name, ...(namespace && { namespace }) };
  const blank = withValueAt(
    { apiVersion: apiVersionOf({ group, version }), kind: resource.kind },
    ['metadata'],
    metadata,
  );
  return { blank: blank as KubeObject, steps: [...stepsOfKey(fields), ...mock.steps.slice(1)] };
}
