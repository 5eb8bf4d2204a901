import { parseDocuments } from '../files/documents.js';
import type { Judge } from '../files/foreign-suite.js';
import { compileDocuments } from '../files/policy-files.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { withCustomKinds } from '../k8s/custom-kinds.js';
import { BINDING, sameKind, type KindCatalog } from '../k8s/kinds.js';
import { namespaceOf, type KubeObject } from '../k8s/kube-object.js';
import { isReview, type AdmissionRequest } from '../k8s/review.js';
import { InputError } from '../util/errors.js';
import { isObject, objectAt, own, textAt } from '../util/json.js';
import { explainAll, whatRulesDid } from './explain.js';
import { isError } from './problems.js';
import { requestOf, withObject } from './requests.js';
import { SimulatedCluster } from './simulated-cluster.js';

/** It goes to the rules that its operation would. But they read no namespace, operation or user that isn't written. */
function requestAsWritten(given: KubeObject, catalog: KindCatalog): AdmissionRequest {
  const stated = isReview(given) ? objectAt(given, 'request') : { object: given };
  const operation = textAt(stated, 'operation') ?? '';
  const [object, oldObject] = ['object', 'oldObject'].map((field) => own(stated, field));
  const assumed = oldObject ? 'UPDATE' : 'CREATE';
  const usual = requestOf(given, catalog, {
    namespace: '',
    takesLoneScale: true,
    operation: isReview(given) && operation === '' ? assumed : undefined,
  });
  const judged = operation === 'DELETE' ? oldObject : object;
  const request = isObject(judged)
    ? withObject(usual, judged, isObject(oldObject) ? oldObject : undefined)
    : usual;
  return { ...request, raw: { ...request.raw, operation, userInfo: objectAt(stated, 'userInfo') } };
}

export const judgeAsWritten: Judge = async (policies, object, inventory) => {
  const catalog = withCustomKinds(builtinCatalog, inventory);
  const documents = policies.flatMap((policy) => parseDocuments(JSON.stringify(policy), 'policy.json'));
  const { set, problems } = compileDocuments(documents, catalog);
  const problem = problems.find(isError);
  if (problem) throw new InputError(`the policy does not compile: ${problem.field}: ${problem.message}`);

  const { staticEngine } = SimulatedCluster.start(set, catalog);
  let request = requestAsWritten(object, catalog);
  // `placement` reads a Binding's pod, which a suite for an engine that sees only the Binding has no reason to give.
  if (sameKind(request.kind, BINDING) && set.rules.some(({ type }) => type === 'placement')) {
    const { name, namespace } = request;
    const pod = staticEngine.store({ apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace } });
    request = { ...request, namespace: namespaceOf(pod), isNamespaceAssumed: namespace === '' };
  }
  for (const stored of inventory) staticEngine.store(stored);
  const verdict = await staticEngine.engine.validate(request, { explain: true });
  const { violations, errors } = verdict;
  const explanations = explainAll(staticEngine, request, verdict.explanations ?? []);
  return { violations, errors, details: whatRulesDid({ violations, errors, explanations }) };
};
