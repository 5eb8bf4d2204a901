// Templates that read data.inventory, in the ways that people write them. `becomes` is the types of their rules, and
// `lookups` how each lookup is narrowed.
const rego = (text, header = '') => `package example\n${header}\n${text}`;
const v1 = (text) => rego(text, 'import rego.v1');

const STATES = {
  limits: [
    { state: 'Pending', max: 1 },
    { state: 'Running', max: 2 },
    { state: 'CrashLoopBackOff', max: 0 },
  ],
  projectLabel: 'example.com/project',
};

const IN_STATE = `
in_state(pod, state) { pod.status.phase == state }
in_state(pod, state) { pod.status.containerStatuses[_].state.waiting.reason == state }`;

const limit = (text, more = {}) => ({
  rego: text,
  kinds: ['Pod'],
  parameters: STATES,
  becomes: ['limit'],
  ...more,
});

export const LIMITS = {
  'states in the namespace, by a function': limit(
    rego(`
violation[{"msg": msg}] {
  limit := input.parameters.limits[_]
  pods := [pod | pod := data.inventory.namespace[input.review.object.metadata.namespace]["v1"]["Pod"][_]; in_state(pod, limit.state)]
  count(pods) > limit.max
  msg := sprintf("%v has %v pods in state %v, more than %v", [input.review.object.metadata.namespace, count(pods), limit.state, limit.max])
}${IN_STATE}`),
  ),
  'states in the project, by a set of its namespaces': limit(
    rego(`
project := data.inventory.cluster["v1"]["Namespace"][input.review.namespace].metadata.labels["example.com/project"]
members[name] { data.inventory.cluster["v1"]["Namespace"][name].metadata.labels["example.com/project"] == project }
violation[{"msg": msg}] {
  input.review.operation == "CREATE"
  limit := input.parameters.limits[_]
  found := [pod | members[ns]; pod := data.inventory.namespace[ns]["v1"]["Pod"][_]; in_state(pod, limit.state)]
  count(found) > limit.max
  msg := sprintf("project %s has %d %s pods", [project, count(found), limit.state])
}${IN_STATE}`),
  ),
  'states in the project, as a sum of counts': limit(
    v1(`
project_of(name) := data.inventory.cluster.v1.Namespace[name].metadata.labels[input.parameters.projectLabel]
state_of(pod) := {pod.status.phase} | {s.state.waiting.reason | some s in pod.status.containerStatuses}
pods_in(ns, state) := count([1 | some pod in data.inventory.namespace[ns].v1.Pod; state in state_of(pod)])
violation contains {"msg": msg} if {
  some limit in input.parameters.limits
  own := project_of(input.review.namespace)
  siblings := [ns.metadata.name | some ns in data.inventory.cluster.v1.Namespace; ns.metadata.labels[input.parameters.projectLabel] == own]
  total := sum([pods_in(name, limit.state) | some name in siblings])
  total > limit.max
  msg := sprintf("%v: %v of %v", [limit.state, total, limit.max])
}`),
  ),
  'states in the project, by asking each pod': limit(
    rego(`
project(ns) = p { p := data.inventory.cluster.v1.Namespace[ns].metadata.labels["example.com/project"] }
violation[{"msg": msg}] {
  rule := input.parameters.limits[i]
  n := count({[ns, name] | pod := data.inventory.namespace[ns][_]["Pod"][name]; project(ns) == project(input.review.namespace); in_state(pod, rule.state)})
  n >= rule.max
  input.review.name != "w"
  msg := sprintf("rule %v: %v", [i, n])
}${IN_STATE}`),
    { mayAlsoBe: ['require'] },
  ),
  'a union of sets of names, for phases and reasons': limit(
    rego(`
pods := data.inventory.namespace[input.review.namespace].v1.Pod
by_phase(state) = {name | pods[name].status.phase == state}
by_reason(state) = {name | pods[name].status.containerStatuses[_].state.waiting.reason == state}
violation[{"msg": msg, "details": {"state": state}}] {
  {"state": state, "max": most} := input.parameters.limits[_]
  count(by_phase(state) | by_reason(state)) > most
  msg := sprintf("too many %v", [state])
}`),
  ),
  'a rule that gathers pods, and a count that depends on the state': limit(
    v1(`
phases := {"Pending", "Running", "Succeeded", "Failed"}
namespace_pods contains pod if { some pod in object.get(data.inventory.namespace, [input.review.namespace, "v1", "Pod"], {}) }
tally(state) := count([p | some p in namespace_pods; p.status.phase == state]) if state in phases
else := count({p.metadata.name | some p in namespace_pods; some c in p.status.containerStatuses; c.state.waiting.reason == state})
exceeded contains {"state": entry.state, "count": n} if {
  some entry in input.parameters.limits
  n := tally(entry.state)
  n > entry.max
}
violation contains {"msg": sprintf("%v %v", [e.count, e.state])} if { some e in exceeded }`),
  ),
  'a map of states, with the new pod added': limit(
    v1(`
violation contains {"msg": msg} if {
  some state, most in input.parameters.max
  after := count([p | some p in data.inventory.namespace[input.review.namespace].v1.Pod; p.status.phase == state]) + 1
  most < after
  msg := sprintf("this would be %s pod number %d", [lower(state), after])
}`),
    { parameters: { max: { Pending: 2, Failed: 1 } } },
  ),
  'a scope in each entry, and a table of counts': limit(
    rego(`
label(ns) = object.get(data.inventory.cluster.v1.Namespace[ns].metadata, ["labels", "example.com/project"], "none")
in_scope("namespace", ns) { ns == input.review.namespace }
in_scope("project", ns) { label(ns) == label(input.review.namespace) }
within(limit) { count([p | p := data.inventory.namespace[ns].v1.Pod[_]; in_scope(limit.scope, ns); in_state(p, limit.state)]) <= limit.max }
violation[{"msg": msg}] {
  limit := input.parameters.limits[_]
  not within(limit)
  msg := concat(" ", ["over the limit of the", limit.scope, "for", limit.state])
}${IN_STATE}`),
    {
      parameters: {
        limits: [
          { scope: 'namespace', state: 'Pending', max: 1 },
          { scope: 'project', state: 'ImagePullBackOff', max: 1 },
        ],
      },
      mayAlsoBe: ['require'],
    },
  ),
  'membership of the project, tested for each pod': limit(
    rego(`
own := data.inventory.cluster.v1.Namespace[input.review.namespace]
siblings := {n.metadata.name | n := data.inventory.cluster.v1.Namespace[_]; n.metadata.labels["example.com/project"] == own.metadata.labels["example.com/project"]}
all_pods[p] { p := data.inventory.namespace[_].v1.Pod[_] }
counts := {state: n | state := input.parameters.limits[_].state; n := count([p | all_pods[p]; siblings[p.metadata.namespace]; in_state(p, state)])}
violation[{"msg": msg}] {
  limit := input.parameters.limits[_]
  counts[limit.state] > limit.max
  msg := sprintf("%v: %v", [limit.state, counts[limit.state]])
}${IN_STATE}`),
  ),
  'containers that wait, each counted': limit(
    rego(`
violation[{"msg": sprintf("%v containers", [n])}] {
  n := count([c | c := data.inventory.namespace[input.review.namespace].v1.Pod[_].status.containerStatuses[_]; c.state.waiting])
  n > 1
}`),
  ),
  'every object of a kind': limit(
    rego(`
violation[{"msg": msg}] {
  existing := data.inventory.namespace[input.review.namespace]["v1"]["Pod"]
  count(existing) >= input.parameters.max
  msg := sprintf("%v pods", [count(existing)])
}`),
    { parameters: { max: 3 } },
  ),
  'any object of a kind, where none is undefined': limit(
    rego(
      `violation[{"msg": "full"}] { count(data.inventory.namespace[input.review.namespace].v1.Pod) >= input.parameters.max }`,
    ),
    { parameters: { max: 0 } },
  ),
  'the other pods with the same label': limit(
    rego(`
violation[{"msg": msg}] {
  app := input.review.object.metadata.labels[input.parameters.label]
  others := [p | p := data.inventory.namespace[input.review.namespace].v1.Pod[name]; name != input.review.name; p.metadata.labels[input.parameters.label] == app]
  count(others) >= input.parameters.max
  msg := sprintf("%v has %v others", [app, count(others)])
}`),
    { parameters: { label: 'app', max: 1 } },
  ),
  'a sum of requests, with what the request adds': limit(
    v1(`
millis(q) := to_number(trim_suffix(q, "m")) if endswith(q, "m")
millis(q) := to_number(q) * 1000 if not endswith(q, "m")
cpu(pod) := sum([millis(c.resources.requests.cpu) | some c in pod.spec.containers])
violation contains {"msg": msg} if {
  used := sum([cpu(p) | some p in data.inventory.namespace[input.review.namespace].v1.Pod; p.metadata.name != input.review.name; not p.status.phase in {"Succeeded", "Failed"}])
  used + cpu(input.review.object) > millis(input.parameters.cpu)
  msg := sprintf("%v are in use", [used])
}`),
    { parameters: { cpu: '2.5' } },
  ),
  'a maximum from the Namespace': limit(
    rego(`
violation[{"msg": "full"}] {
  most := to_number(data.inventory.cluster.v1.Namespace[input.review.namespace].metadata.annotations.pods)
  count([1 | data.inventory.namespace[input.review.namespace].v1.Pod[_].status.phase != "Succeeded"]) > most
}`),
  ),
  'another kind, in the whole cluster': limit(
    rego(`
violation[{"msg": "too many"}] {
  input.review.object.metadata.labels.app
  balancers := [s | s := data.inventory.namespace[_][_].Service[_]; s.spec.type == "LoadBalancer"]
  input.parameters.max - count(balancers) < 1
}`),
    { parameters: { max: 2 } },
  ),
};

const unique = (text, kinds, more = {}) => ({
  rego: text,
  kinds,
  becomes: ['unique'],
  namesOneHolder: true,
  ...more,
});
const INGRESS = ['networking.k8s.io/Ingress'];

export const UNIQUES = {
  'a host, but for the object itself': unique(
    rego(`
same(a, b) { a.metadata.namespace == b.metadata.namespace; a.metadata.name == b.metadata.name }
violation[{"msg": msg}] {
  host := input.review.object.spec.rules[_].host
  other := data.inventory.namespace[ns]["networking.k8s.io/v1"]["Ingress"][name]
  other.spec.rules[_].host == host
  not same(other, input.review.object)
  msg := sprintf("%v belongs to %v in %v", [host, name, ns])
}`),
    INGRESS,
  ),
  'a host, shared within a namespace': unique(
    v1(`
hosts contains rule.host if { some rule in input.review.object.spec.rules; not rule.host in input.parameters.shared }
taken(host) if {
  some ns, objects in data.inventory.namespace
  ns != input.review.namespace
  some other in objects["networking.k8s.io/v1"].Ingress
  some rule in other.spec.rules
  rule.host == host
}
violation contains {"msg": sprintf("%s is taken", [host])} if { some host in hosts; taken(host) }`),
    INGRESS,
    { parameters: { shared: ['c.example.com'] } },
  ),
  'a host and a path together': unique(
    rego(`
violation[{"msg": "the route is taken"}] {
  rule := input.review.object.spec.rules[_]
  path := rule.http.paths[_].path
  clashes := [o | o := data.inventory.namespace[_][_].Ingress[_]; r := o.spec.rules[_]; lower(r.host) == lower(rule.host); r.http.paths[_].path == path
    [o.metadata.namespace, o.metadata.name] != [input.review.namespace, input.review.name]]
  count(clashes) > 0
}`),
    INGRESS,
  ),
  'hosts as sets that must not meet': unique(
    v1(`
hosts(ingress) := {r.host | some r in ingress.spec.rules} | {h | some t in ingress.spec.tls; some h in t.hosts}
violation contains {"msg": "a host is taken"} if {
  some ns, name
  other := data.inventory.namespace[ns]["networking.k8s.io/v1"].Ingress[name]
  ns != input.review.namespace
  count(hosts(other) & hosts(input.review.object)) > 0
}`),
    INGRESS,
  ),
  'a label within the namespace': unique(
    rego(`
violation[{"msg": msg}] {
  value := input.review.object.metadata.labels[input.parameters.label]
  other := data.inventory.namespace[input.review.object.metadata.namespace].v1.Service[_]
  other.metadata.name != input.review.object.metadata.name
  other.metadata.labels[input.parameters.label] == value
  msg := sprintf("%v has %v too", [other.metadata.name, value])
}`),
    ['Service'],
    { parameters: { label: 'app' } },
  ),
  'a selector that is flattened, under any kind': unique(
    rego(`
flat(o) = concat(",", sort([s | s := sprintf("%v=%v", [k, o.spec.selector[k]])]))
different(a, b) { a.metadata.name != b.metadata.name }
different(a, b) { a.metadata.namespace != b.metadata.namespace }
violation[{"msg": "the selector is taken"}] {
  input.review.kind.kind == "Service"
  input.review.kind.group == ""
  other := data.inventory.namespace[_].v1.Service[_]
  different(other, input.review.object)
  flat(other) == flat(input.review.object)
}`),
    [],
  ),
  'a name, when it is created': unique(
    rego(`
violation[{"msg": "the name is taken"}] {
  input.review.operation == "CREATE"
  data.inventory.namespace[ns].v1.Service[input.review.name]
  ns != input.review.namespace
}`),
    ['Service'],
  ),
};

const lookup = (text, kinds, lookups, more = {}) => ({
  rego: text,
  kinds,
  becomes: ['require'],
  lookups,
  ...more,
});

export const LOOKUPS = {
  'a read by name': lookup(
    rego(
      `violation[{"msg": "no project"}] { not data.inventory.cluster["v1"].Namespace[input.review.namespace].metadata.labels["example.com/project"] }`,
    ),
    ['Pod'],
    ['name'],
  ),
  'a search for a name': lookup(
    rego(`
found(name) { s := data.inventory.namespace[ns][_][kind][_]; kind == "Service"; ns == input.review.namespace; s.metadata.name == name }
violation[{"msg": sprintf("no Service %v", [name])}] { name := input.review.object.metadata.labels[_]; not found(name) }`),
    ['Pod'],
    ['name'],
  ),
  'a read by name in an inner loop': lookup(
    rego(`
violation[{"msg": sprintf("no Service %v", [name])}] {
  name := input.review.object.spec.rules[_].http.paths[_].backend.service.name
  not data.inventory.namespace[input.review.namespace].v1.Service[name].spec.type
}`),
    INGRESS,
    ['namespace'],
  ),
  'a selector that must fit': lookup(
    v1(`
selects(service) if { every key, value in service.spec.selector { input.review.object.metadata.labels[key] == value } }
violation contains {"msg": sprintf("exposed by %v", [names])} if {
  names := {name | some name, s in data.inventory.namespace[input.review.namespace].v1.Service; selects(s)}
  count(names) > 0
}`),
    ['Pod'],
    ['namespace'],
  ),
  'a search that finds the object itself': lookup(
    rego(`
violation[{"msg": sprintf("%v is in %v", [host, other.metadata.name])}] {
  host := input.review.object.spec.rules[_].host
  other := data.inventory.namespace[_][_].Ingress[_]
  other.spec.rules[_].host == host
}`),
    INGRESS,
    ['by'],
  ),
  'a search that needs both name and namespace to differ': lookup(
    rego(`
violation[{"msg": "taken"}] {
  other := data.inventory.namespace[ns].v1.Service[name]
  ns != input.review.namespace
  name != input.review.name
  other.metadata.labels.app == input.review.object.metadata.labels.app
}`),
    ['Service'],
    ['by'],
  ),
  'a count of names that namespaces can share': lookup(
    rego(
      `violation[{"msg": sprintf("%v names", [n])}] { n := count({name | data.inventory.namespace[_].v1.Pod[name].status.phase == "Running"}); n > 2 }`,
    ),
    ['Pod'],
    ['by'],
  ),
  'a least number': lookup(
    rego(
      `violation[{"msg": "no Service yet"}] { count(object.get(object.get(data.inventory.namespace, input.review.namespace, {}), ["v1", "Service"], {})) < 2 }`,
    ),
    ['Pod'],
    ['namespace'],
  ),
  'the kind of the request': lookup(
    rego(`
violation[{"msg": "it exists"}] {
  data.inventory.namespace[input.review.namespace][input.review.object.apiVersion][input.review.kind.kind][input.review.name]
}`),
    ['Pod', 'Service'],
    ['name', 'name'],
  ),
  'a map of all of a kind': lookup(
    rego(`
violation[{"msg": sprintf("%v", [object.keys(services)])}] { services := data.inventory.namespace[input.review.namespace][_].Service }`),
    ['Pod'],
    ['namespace'],
  ),
};

const placement = (text, more = {}) => ({ rego: text, kinds: ['Binding'], becomes: ['placement'], ...more });

export const PLACEMENTS = {
  'one condition': placement(
    rego(`
violation[{"msg": msg}] {
  input.review.kind.kind == "Binding"
  node := data.inventory.cluster["v1"]["Node"][input.review.object.target.name]
  condition := node.status.conditions[_]
  condition.type == "DiskPressure"
  condition.status == "True"
  msg := sprintf("%v can't go to %v, which has %v: %v", [input.review.object.metadata.name, node.metadata.name, condition.type, condition.reason])
}`),
  ),
  'conditions in the parameters': placement(
    v1(`
violation contains {"msg": msg} if {
  name := input.review.object.target.name
  some node in data.inventory.cluster.v1.Node
  node.metadata.name == name
  some bad in input.parameters.conditions
  some c in node.status.conditions
  c.type == bad.type
  c.status == bad.status
  msg := sprintf("node %v has %v=%v", [name, c.type, c.status])
}`),
    {
      parameters: {
        conditions: [
          { type: 'Ready', status: 'False' },
          { type: 'DiskPressure', status: 'True' },
        ],
      },
    },
  ),
  'a condition that must be there': placement(
    rego(`
ready(node) { c := node.status.conditions[_]; c.type == "Ready"; c.status == "True" }
violation[{"msg": "the node is not ready"}] {
  input.review.object.target.kind == "Node"
  input.review.namespace != "c"
  node := data.inventory.cluster.v1.Node[input.review.object.target.name]
  not ready(node)
}`),
  ),
};
