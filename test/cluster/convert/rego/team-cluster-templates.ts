// More templates that read data.inventory, by a writer who had not seen the compiler. Fields as in cluster-templates.ts.
const v0 = (text) => `package team\n${text}`;
const v1 = (text) => v0(`import rego.v1\n${text}`);

const LIMITS = [
  { state: 'Pending', max: 1 },
  { state: 'CrashLoopBackOff', max: 0 },
];
const LABEL = 'example.com/project';
const limit = (rego, more = {}) => ({
  rego,
  kinds: ['Pod'],
  parameters: { limits: LIMITS, label: LABEL },
  becomes: ['limit'],
  ...more,
});
const unique = (rego, kinds, more = {}) => ({
  rego,
  kinds,
  becomes: ['unique'],
  namesOneHolder: true,
  ...more,
});
const placement = (rego, more = {}) => ({ rego, kinds: ['Binding'], becomes: ['placement'], ...more });
const lookup = (rego, kinds, lookups) => ({ rego, kinds, becomes: ['require'], lookups });
const INGRESS = ['networking.k8s.io/Ingress'];

const MATCHES = `
matches(pod, state) { pod.status.phase == state }
matches(pod, state) { status := pod.status.containerStatuses[_]; status.state.waiting.reason == state }`;

export const TEAM_CLUSTER_TEMPLATES = {
  'a rule for the namespace and one for the project': limit(
    v0(`
namespace := input.review.object.metadata.namespace
violation[{"msg": msg}] {
  input.review.kind.kind == "Pod"
  limit := input.parameters.limits[_]
  n := count_in(namespace, limit.state)
  n > limit.max
  msg := sprintf("namespace %v: %v %v", [namespace, n, limit.state])
}
violation[{"msg": msg}] {
  limit := input.parameters.limits[_]
  project := data.inventory.cluster["v1"]["Namespace"][namespace].metadata.labels[input.parameters.label]
  names := namespaces_of(project)
  counts := [c | ns := names[_]; c := count_in(ns, limit.state)]
  sum(counts) > limit.max
  msg := sprintf("project %v: %v %v", [project, sum(counts), limit.state])
}
namespaces_of(project) = names {
  names := {name | ns := data.inventory.cluster["v1"]["Namespace"][name]; ns.metadata.labels[input.parameters.label] == project}
}
count_in(ns, state) = n {
  pods := [p | p := data.inventory.namespace[ns]["v1"]["Pod"][_]; matches(p, state)]
  n := count(pods)
}${MATCHES}`),
  ),
  'phases and reasons, added': limit(
    v0(`
violation[{"msg": msg}] {
  l := input.parameters.limits[_]
  pods := data.inventory.namespace[input.review.namespace]["v1"]["Pod"]
  phases := [p | p := pods[_]; p.status.phase == l.state]
  reasons := [p | p := pods[_]; p.status.containerStatuses[_].state.waiting.reason == l.state]
  total := count(phases) + count(reasons)
  total > l.max
  msg := sprintf("%v %v", [total, l.state])
}`),
  ),
  'phases and reasons, joined': limit(
    v0(`
violation[{"msg": l.state}] {
  l := input.parameters.limits[_]
  pods := [p | p := data.inventory.namespace[input.review.namespace]["v1"]["Pod"][_]]
  found := array.concat([p | p := pods[_]; p.status.phase == l.state], [p | p := pods[_]; p.status.containerStatuses[0].state.waiting.reason == l.state])
  count(found) > l.max
}`),
  ),
  'one state for a pod, by else': limit(
    v0(`
state(pod) = reason { reason := pod.status.containerStatuses[0].state.waiting.reason } else = phase { phase := pod.status.phase } else = "Unknown"
violation[{"msg": msg}] {
  some i
  wanted := input.parameters.limits[i].state
  states := [state(p) | p := data.inventory.namespace[input.review.namespace].v1.Pod[_]]
  n := count([s | s := states[_]; lower(s) == lower(wanted)])
  n > input.parameters.limits[i].max
  msg := sprintf("%v: %v", [wanted, n])
}`),
  ),
  'pods by a function with a default': limit(
    v0(`
pods_of(ns) = pods { pods := data.inventory.namespace[ns]["v1"]["Pod"] } else = {} { true }
violation[{"msg": msg}] {
  l := input.parameters.limits[_]
  pods := pods_of(input.review.namespace)
  n := count({name | pod := pods[name]; matches(pod, l.state)})
  n > l.max
  msg := sprintf("%d > %d", [n, l.max])
}${MATCHES}`),
  ),
  'pods by a rule with a default': limit(
    v1(`
default pods := []
pods := [p | some p in data.inventory.namespace[input.review.namespace].v1.Pod]
states(p) := {s | s := p.status.phase} | {s | some key in ["containerStatuses", "initContainerStatuses"]; s := p.status[key][_].state.waiting.reason}
violation contains {"msg": l.state} if {
  some l in input.parameters.limits
  count([p | some p in pods; states(p)[l.state]; not p.metadata.deletionTimestamp]) > l.max
}`),
  ),
  'object.get at each step': limit(
    v1(`
inventory := object.get(data.inventory, "namespace", {})
pods(ns) := object.get(object.get(object.get(inventory, ns, {}), "v1", {}), "Pod", {})
namespaces := object.get(data.inventory, ["cluster", "v1", "Namespace"], {})
project(ns) := object.get(namespaces, [ns, "metadata", "labels", input.parameters.label], "")
violation contains {"msg": sprintf("%s/%s %d", [own, l.state, n])} if {
  own := project(input.review.namespace)
  own != ""
  some l in input.parameters.limits
  n := count([p | some ns, _ in namespaces; project(ns) == own; some p in pods(ns); object.get(p, ["status", "phase"], "") == l.state])
  n > l.max
}`),
  ),
  'a set of pairs': limit(
    v0(`
pod_state[[name, state]] { state := data.inventory.namespace[input.review.namespace].v1.Pod[name].status.phase }
pod_state[[name, state]] { state := data.inventory.namespace[input.review.namespace].v1.Pod[name].status.containerStatuses[_].state.waiting.reason }
violation[{"msg": l.state}] { l := input.parameters.limits[_]; count({name | pod_state[[name, l.state]]}) > l.max }`),
  ),
  'the pods of a project, by joined names': limit(
    v0(`
project_pods[id] = pod {
  mine := data.inventory.cluster.v1.Namespace[input.review.namespace]
  other := data.inventory.cluster.v1.Namespace[_]
  other.metadata.labels[input.parameters.label] == mine.metadata.labels[input.parameters.label]
  pod := data.inventory.namespace[other.metadata.name].v1.Pod[_]
  id := sprintf("%s/%s", [pod.metadata.namespace, pod.metadata.name])
}
violation[{"msg": l.state}] { l := input.parameters.limits[_]; count({id | matches(project_pods[id], l.state)}) > l.max }${MATCHES}`),
  ),
  'a set of joined names': limit(
    v0(`
project(ns) = data.inventory.cluster.v1.Namespace[ns].metadata.labels[input.parameters.label]
violation[{"msg": l.state}] {
  l := input.parameters.limits[_]
  ids := {concat("/", [ns, name]) | p := data.inventory.namespace[ns].v1.Pod[name]; project(ns) == project(input.review.namespace); matches(p, l.state)}
  count(ids) > l.max
}${MATCHES}`),
  ),
  'the project, or else the namespace': limit(
    v1(`
project := data.inventory.cluster.v1.Namespace[input.review.namespace].metadata.labels[input.parameters.label]
scope := {name | some name, ns in data.inventory.cluster.v1.Namespace; ns.metadata.labels[input.parameters.label] == project} if project
else := {input.review.namespace}
violation contains {"msg": sprintf("%v %v", [n, l.state])} if {
  some l in input.parameters.limits
  n := count([p | some ns in scope; some p in data.inventory.namespace[ns].v1.Pod; p.status.phase == l.state])
  n > l.max
}`),
  ),
  'the namespace with those of its project': limit(
    v0(`
related[ns] { ns := input.review.namespace }
related[ns] {
  all := data.inventory.cluster.v1.Namespace
  all[ns].metadata.labels[input.parameters.label] == all[input.review.namespace].metadata.labels[input.parameters.label]
}
violation[{"msg": l.state}] {
  l := input.parameters.limits[_]
  count({p | related[ns]; p := data.inventory.namespace[ns].v1.Pod[_]; matches(p, l.state)}) > l.max
}${MATCHES}`),
  ),
  'two maxima in each entry': limit(
    v1(`
label(ns) := data.inventory.cluster.v1.Namespace[ns].metadata.labels["example.com/project"]
number(namespaces, state) := count([p | some ns in namespaces; some p in data.inventory.namespace[ns].v1.Pod; p.status.phase == state])
checks contains {"scope": "namespace", "n": number([input.review.namespace], l.state), "max": l.max} if some l in input.parameters.limits
checks contains {"scope": "project", "n": number(peers, l.state), "max": object.get(l, "projectMax", l.max * 2)} if {
  some l in input.parameters.limits
  peers := [ns | label(input.review.namespace) == data.inventory.cluster.v1.Namespace[ns].metadata.labels["example.com/project"]]
}
violation contains {"msg": sprintf("%v: %v > %v", [c.scope, c.n, c.max])} if { some c in checks; c.n > c.max }`),
  ),
  'any over the statuses, and exempt namespaces': limit(
    v0(`
exempt { input.review.namespace == input.parameters.exempt[_] }
has(pod, state) = any([pod.status.phase == state, any([r | r := pod.status.containerStatuses[_].state.waiting.reason == state])])
violation[{"msg": msg}] {
  not exempt
  input.review.operation != "UPDATE"
  l = input.parameters.limits[_]
  count([p | p = data.inventory.namespace[ns][v][k][_]; k = "Pod"; v = "v1"; ns = input.review.namespace; has(p, l.state)], n)
  gt(n, to_number(l.max))
  msg = sprintf("%v", [l])
}`),
    { parameters: { limits: LIMITS, exempt: ['c'] } },
  ),
  'every object, asked for its kind': limit(
    v0(`
violation[{"msg": l.state}] {
  l := input.parameters.limits[_]
  pods := [o | o := data.inventory.namespace[_][_][_][_]; o.kind == "Pod"; o.metadata.namespace == input.review.object.metadata.namespace]
  count([p | p := pods[_]; matches(p, l.state)]) > l.max
}${MATCHES}`),
  ),
  'a sum of ones and zeros': limit(
    v1(`
weight(p, state) := 1 if p.status.phase == state
else := 0
violation contains {"msg": l.state} if {
  some l in input.parameters.limits
  not sum([weight(p, l.state) | some p in data.inventory.namespace[input.review.namespace].v1.Pod]) <= l.max
}`),
  ),
  'a count with a default of zero': limit(
    v0(`
number(state) = n { pods := data.inventory.namespace[input.review.namespace].v1.Pod; n := count([1 | matches(pods[_], state)]) }
number(state) = 0 { not data.inventory.namespace[input.review.namespace].v1.Pod }
violation[{"msg": sprintf("%v", [number(l.state)])}] { l := input.parameters.limits[_]; number(l.state) > l.max }${MATCHES}`),
  ),
  'pods grouped by state': limit(
    v1(`
by_state[state] contains name if { some name, p in data.inventory.namespace[input.review.namespace].v1.Pod; state := p.status.phase }
by_state[state] contains name if {
  some name, p in data.inventory.namespace[input.review.namespace].v1.Pod
  state := p.status.containerStatuses[_].state.waiting.reason
}
violation contains {"msg": l.state} if { some l in input.parameters.limits; count(by_state[l.state]) > l.max }`),
    { becomes: ['require'], lookups: ['by', 'by', 'namespace'] },
  ),
  'a count that a helper compares': limit(
    v0(`
over(n, most) = true { n > most } else = false
violation[{"msg": msg}] {
  l := input.parameters.limits[_]
  n := count([p | p := data.inventory.namespace[input.review.namespace].v1.Pod[_]; matches(p, l.state)])
  over(n, l.max) == true
  msg := concat(" ", [format_int(n, 10), "pods, of", format_int(l.max, 10)])
}${MATCHES}`),
  ),
  'balancers, but for this one': limit(
    v0(`
violation[{"msg": sprintf("%v balancers", [count(others) + 1])}] {
  input.review.object.spec.type == "LoadBalancer"
  names := {name | data.inventory.namespace[input.review.namespace].v1.Service[name].spec.type == "LoadBalancer"}
  others := names - {input.review.object.metadata.name}
  count(others) >= 1
}`),
    { kinds: ['Service'] },
  ),
  'cpu of a project': limit(
    v1(`
ns := data.inventory.cluster.v1.Namespace
violation contains {"msg": "over budget"} if {
  project := ns[input.review.namespace].metadata.labels[input.parameters.label]
  used := sum([units.parse(c.resources.requests.cpu) | ns[n].metadata.labels[input.parameters.label] == project; c := data.inventory.namespace[n].v1.Pod[_].spec.containers[_]])
  asked := sum([units.parse(c.resources.requests.cpu) | some c in input.review.object.spec.containers])
  used + asked > 4.05
}`),
  ),
  'the project or the namespace, by two definitions in a library': limit(
    v0(`
import data.lib.quota
violation[{"msg": msg, "details": {"count": n}}] {
  limit := input.parameters.limits[_]
  n := quota.count_pods(quota.project_namespaces(input.review.object.metadata.namespace, input.parameters.label), limit.state)
  n > limit.max
  msg := sprintf("%d %s pods in the project", [n, limit.state])
}`),
    {
      libs: [
        `package lib.quota
project_namespaces(own, label) = names {
  project := data.inventory.cluster["v1"]["Namespace"][own].metadata.labels[label]
  names := [ns.metadata.name | ns := data.inventory.cluster["v1"]["Namespace"][_]; ns.metadata.labels[label] == project]
}
project_namespaces(own, label) = [own] { not data.inventory.cluster["v1"]["Namespace"][own].metadata.labels[label] }
count_pods(namespaces, state) = count([pod | pod := data.inventory.namespace[namespaces[_]]["v1"]["Pod"][_]; matches(pod, state)])${MATCHES}`,
      ],
    },
  ),
  'the state decides the test': limit(
    v0(`
is_phase(state) { state == ["Pending", "Running", "Failed"][_] }
pods(ns, state) = found { is_phase(state); found := [p | p := data.inventory.namespace[ns].v1.Pod[_]; p.status.phase == state] }
pods(ns, state) = found {
  not is_phase(state)
  found := [p | p := data.inventory.namespace[ns].v1.Pod[_]; s := p.status.containerStatuses[_]; s.state.waiting.reason == state]
}
violation[{"msg": sprintf("%v %v", [count(found), l.state])}] { l := input.parameters.limits[_]; found := pods(input.review.namespace, l.state); count(found) > l.max }`),
  ),
  'reasons gathered for each pod': limit(
    v1(`
reasons(pod) := [s.state.waiting.reason | some s in array.concat(object.get(pod.status, "containerStatuses", []), object.get(pod.status, "initContainerStatuses", []))]
in_state(pod, state) if state in array.concat([pod.status.phase], reasons(pod))
violation contains {"msg": sprintf("%v: %v", [l.state, count(names)])} if {
  some l in input.parameters.limits
  names := {pod.metadata.name | some pod in data.inventory.namespace[input.review.namespace].v1.Pod; in_state(pod, l.state)}
  count(names) > l.max
}`),
  ),
  'a map of counts by namespace': limit(
    v0(`
labels(ns) = data.inventory.cluster.v1.Namespace[ns].metadata.labels
violation[{"msg": l.state}] {
  l := input.parameters.limits[_]
  project := labels(input.review.namespace)[input.parameters.label]
  counts := {ns: n | data.inventory.namespace[ns]; labels(ns)[input.parameters.label] == project; n := number(ns, l.state)}
  sum([n | n := counts[_]]) > l.max
}
number(ns, state) = count([p | p := data.inventory.namespace[ns].v1.Pod[_]; matches(p, state)])${MATCHES}`),
  ),
  'objects that name the pod': limit(
    v0(`
project_pods[{"namespace": ns, "name": name, "status": pod.status}] {
  pod := data.inventory.namespace[ns].v1.Pod[name]
  data.inventory.cluster.v1.Namespace[ns].metadata.labels[input.parameters.label] == data.inventory.cluster.v1.Namespace[input.review.namespace].metadata.labels[input.parameters.label]
}
violation[{"msg": l.state}] { l := input.parameters.limits[_]; count([p | p := project_pods[_]; matches(p, l.state)]) > l.max }${MATCHES}`),
  ),
  'the own namespace and the others, added': limit(
    v0(`
project(ns) = data.inventory.cluster.v1.Namespace[ns].metadata.labels["example.com/project"]
violation[{"msg": l.state}] {
  l := input.parameters.limits[_]
  own := input.review.namespace
  namespaces := {own} | {ns | data.inventory.cluster.v1.Namespace[ns]; project(ns) == project(own)}
  count([p | p := data.inventory.namespace[namespaces[_]].v1.Pod[_]; matches(p, l.state)]) > l.max
}${MATCHES}`),
  ),
  'lists of limits for each scope': limit(
    v1(`
namespace := data.inventory.cluster.v1.Namespace[input.review.object.metadata.namespace]
pods.namespace := [p | some p in data.inventory.namespace[namespace.metadata.name].v1.Pod]
pods.project := [p |
  some other in data.inventory.cluster.v1.Namespace
  other.metadata.labels["example.com/project"] == namespace.metadata.labels["example.com/project"]
  some p in data.inventory.namespace[other.metadata.name].v1.Pod
]
violation contains {"msg": sprintf("%s: %s", [scope, l.state])} if {
  some scope, limits in input.parameters
  some l in limits
  count([p | some p in pods[scope]; p.status.phase == l.state]) > l.max
}`),
    { parameters: { namespace: LIMITS.slice(0, 1), project: [{ state: 'Running', max: 2 }] } },
  ),
  'a table from state to maximum': limit(
    v0(`
maxima := {l.state: l.max | l := input.parameters.limits[_]}
violation[{"msg": sprintf("%v > %v", [state, most])}] {
  most := maxima[state]
  count([p | p := data.inventory.namespace[input.review.namespace].v1.Pod[_]; matches(p, state)]) > most
}${MATCHES}`),
  ),
  'every limit that is passed, in one rule': limit(
    v1(`
number(state) := count({name | some name, p in data.inventory.namespace[input.review.namespace].v1.Pod; p.status.phase == state})
passed := [l | some l in input.parameters.limits; number(l.state) > l.max]
violation contains {"msg": sprintf("too many %v", [l.state])} if { count(passed) > 0; some l in passed }`),
  ),
  'a host, in two API groups': unique(
    v0(`
identical(obj, review) { obj.metadata.namespace == review.object.metadata.namespace; obj.metadata.name == review.object.metadata.name }
violation[{"msg": msg}] {
  input.review.kind.kind == "Ingress"
  host := input.review.object.spec.rules[_].host
  other := data.inventory.namespace[_][version]["Ingress"][_]
  re_match("^(extensions|networking.k8s.io)/.+$", version)
  other.spec.rules[_].host == host
  not identical(other, input.review)
  msg := sprintf("%v conflicts with %v/%v", [host, other.metadata.namespace, other.metadata.name])
}`),
    INGRESS,
  ),
  'a host among those that others use': unique(
    v1(`
used contains host if {
  some ns, name
  host := data.inventory.namespace[ns]["networking.k8s.io/v1"].Ingress[name].spec.rules[_].host
  sprintf("%s/%s", [ns, name]) != sprintf("%s/%s", [input.review.namespace, input.review.name])
}
violation contains {"msg": r.host} if { some r in input.review.object.spec.rules; r.host in used }`),
    INGRESS,
  ),
  'hosts in common, each named': unique(
    v0(`
violation[{"msg": host}] {
  mine := {h | h := input.review.object.spec.rules[_].host}
  theirs := {h | o := data.inventory.namespace[ns][_].Ingress[_]; ns != input.review.namespace; h := o.spec.rules[_].host}
  both := mine & theirs
  host := both[_]
}`),
    INGRESS,
  ),
  'a whole selector': unique(
    v0(`
violation[{"msg": name}] {
  other := data.inventory.namespace[input.review.namespace].v1.Service[name]
  not name == input.review.name
  other.spec.selector == input.review.object.spec.selector
}`),
    ['Service'],
  ),
  'a label of the Namespace, with a default': lookup(
    v1(`
default project := "none"
project := data.inventory.cluster.v1.Namespace[input.review.namespace].metadata.labels["example.com/project"]
violation contains {"msg": project} if project != "p"`),
    ['Pod'],
    ['name'],
  ),
  'a test that the inventory is there': lookup(
    v0(`
violation[{"msg": "not synced"}] { not data.inventory.cluster.v1.Namespace[input.review.namespace] }
violation[{"msg": "no limit"}] { ns := data.inventory.cluster.v1.Namespace[input.review.namespace]; not ns.metadata.annotations.pods }`),
    ['Pod'],
    ['name'],
  ),
  'a node under pressure, by a helper': placement(
    v0(`
node_name := input.review.object.target.name
pressure[c.type] { c := data.inventory.cluster.v1.Node[node_name].status.conditions[_]; c.status == "True"; c.type == input.parameters.types[_] }
violation[{"msg": msg}] { count(pressure) > 0; msg := sprintf("%v has %v", [node_name, concat(", ", pressure)]) }`),
    { parameters: { types: ['DiskPressure'] }, hasOwnMessage: true },
  ),
  'conditions as a map': placement(
    v1(`
node := data.inventory.cluster.v1.Node[input.review.object.target.name]
conditions := {c.type: c.status | some c in node.status.conditions}
violation contains {"msg": sprintf("%s is %s", [type, conditions[type]])} if {
  some type, wanted in input.parameters.wanted
  conditions[type] != wanted
}`),
    { parameters: { wanted: { Ready: 'True', DiskPressure: 'False' } } },
  ),
  'a node that is unknown or not ready': placement(
    v0(`
healthy(name) { c := data.inventory.cluster["v1"]["Node"][name].status.conditions[_]; c.type == "Ready"; c.status == "True" }
violation[{"msg": sprintf("%v is not ready", [name])}] { name := input.review.object.target.name; not healthy(name) }`),
  ),
};
