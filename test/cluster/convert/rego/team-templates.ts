// Templates about one object, written as platform teams write them, habits and mistakes included.
const v0 = (text, kinds = ['Pod'], parameters = {}, libs = []) => ({
  rego: `package team\n${text}`,
  kinds,
  parameters,
  libs,
});
const v1 = (text, ...rest) => v0(`import rego.v1\n${text}`, ...rest);
const r = String.raw;

const CORE = `package lib.core
default is_gatekeeper = false
is_gatekeeper {
  has_field(input, "review")
  has_field(input.review, "object")
}
resource = input.review.object { is_gatekeeper }
resource = input { not is_gatekeeper }
review = input.review { is_gatekeeper }
review = {"object": resource, "kind": {"kind": kind}} { not is_gatekeeper }
format(msg) = {"msg": msg} { true }
format_with_id(msg, id) = msg_fmt {
  msg_fmt := {"msg": sprintf("%s: %s", [id, msg]), "details": {"policyID": id}}
}
apiVersion = resource.apiVersion
name = resource.metadata.name
kind = resource.kind
labels = resource.metadata.labels
annotations = resource.metadata.annotations
gv := split(apiVersion, "/")
group = gv[0] { contains(apiVersion, "/") }
group = "core" { not contains(apiVersion, "/") }
version := gv[count(gv) - 1]
parameters = input.parameters { is_gatekeeper }
has_field(obj, field) { not object.get(obj, field, "N_DEFINED") == "N_DEFINED" }
missing_field(obj, field) = true { obj[field] == "" }
missing_field(obj, field) = true { not has_field(obj, field) }`;

const PODS = `package lib.pods
import data.lib.core
default pod = false
pod = core.resource.spec.template {
  pod_templates := ["daemonset", "deployment", "job", "statefulset"]
  lower(core.kind) == pod_templates[_]
}
pod = core.resource { lower(core.kind) == "pod" }
pod = core.resource.spec.jobTemplate.spec.template { lower(core.kind) == "cronjob" }
containers[container] {
  keys = {"containers", "initContainers"}
  all_containers = [c | keys[k]; c = pod.spec[k][_]]
  container = all_containers[_]
}
volumes[volume] { volume = pod.spec.volumes[_] }`;

const EXEMPT = `package lib.exempt
is_exempt(container) {
  images := object.get(object.get(input, "parameters", {}), "exemptImages", [])
  matches(container.image, images[_])
}
matches(image, pattern) { not endswith(pattern, "*"); pattern == image }
matches(image, pattern) { endswith(pattern, "*"); startswith(image, trim_suffix(pattern, "*")) }
user_exempt { input.review.userInfo.groups[_] == input.parameters.groups[_] }`;

const WORKLOADS = ['Pod', 'apps/Deployment', 'batch/CronJob'];
const INGRESS = ['networking.k8s.io/Ingress'];
const ROLE = ['rbac.authorization.k8s.io/Role'];
const BINDING = ['rbac.authorization.k8s.io/RoleBinding'];
const ROUTE = ['networking.istio.io/VirtualService'];
const CERTIFICATE = ['cert-manager.io/Certificate'];
const konstraint = (text, kinds = WORKLOADS, parameters = {}) =>
  v0(`import data.lib.core\nimport data.lib.pods\npolicyID := "P1"\n${text}`, kinds, parameters, [
    CORE,
    PODS,
  ]);

export const TEAM_TEMPLATES = {
  'konstraint: capabilities': konstraint(`
violation[msg] {
  pods.containers[container]
  not dropped(container, "all")
  msg := core.format_with_id(sprintf("%s/%s/%s: keeps capabilities", [core.kind, core.name, container.name]), policyID)
}
dropped(container, cap) { lower(container.securityContext.capabilities.drop[_]) == lower(cap) }`),
  'konstraint: escalation': konstraint(`
violation[msg] {
  some container
  pods.containers[container]
  escalates(container)
  msg := core.format(sprintf("%s/%s/%s in %s %s", [core.kind, core.name, container.name, core.group, core.version]))
}
escalates(c) { c.securityContext.allowPrivilegeEscalation == true }
escalates(c) { core.missing_field(c, "securityContext") }
escalates(c) { core.missing_field(c.securityContext, "allowPrivilegeEscalation") }`),
  'konstraint: host paths, for every kind': konstraint(
    `
violation[msg] { pods.pod.spec.hostNetwork; msg := core.format("host network") }
violation[msg] { pods.volumes[v]; v.hostPath; msg := core.format(sprintf("%v", [v])) }`,
    [],
  ),
  'konstraint: labels': konstraint(
    `
violation[msg] {
  missing := missing_labels
  count(missing) > 0
  msg := core.format_with_id(sprintf("%s lacks %v", [core.name, missing]), policyID)
}
missing_labels = missing {
  provided := {label | core.labels[label]}
  required := {label | label := core.parameters.labels[_]}
  missing := required - provided
}`,
    [],
    { labels: ['app', 'team'] },
  ),
  'registries, with any': v0(
    `
import data.lib.exempt
violation[{"msg": msg}] {
  not exempt.user_exempt
  container := input_containers[_]
  not exempt.is_exempt(container)
  satisfied := [good | repo = input.parameters.repos[_] ; good = startswith(container.image, repo)]
  not any(satisfied)
  msg := sprintf("<%v> has image <%v>, allowed are %v", [container.name, container.image, input.parameters.repos])
}
input_containers[c] { c := input.review.object.spec.containers[_] }
input_containers[c] { c := input.review.object.spec.initContainers[_] }`,
    ['Pod'],
    { repos: ['gcr.io/'], exemptImages: ['nginx*'], groups: ['system:masters'] },
    [EXEMPT],
  ),
  'tags, with all and output arguments': v0(
    `
violation[{"msg": msg}] {
  c = input.review.object.spec.containers[i]
  split(c.image, ":", parts)
  count(parts, n)
  minus(n, 1, last)
  not all([ok | t = input.parameters.tags[_]; ok = parts[last] != t])
  sprintf("container %d has the tag %q", [i, parts[last]], msg)
}`,
    ['Pod'],
    { tags: ['latest', 'nginx'] },
  ),
  'an image taken apart': v0(`
parse(image) = {"name": name, "tag": tag} { [name, tag] := split(image, ":") } else = {"name": image, "tag": "latest"}
violation[{"msg": msg}] {
  image := parse(input.review.object.spec.containers[_].image)
  image.tag == "latest"
  msg := sprintf("%v floats", [image.name])
}`),
  'images found by walk': v0(
    `
violation[{"msg": msg}] {
  walk(input.review.object, [path, value])
  path[count(path) - 1] == "image"
  not glob.match(input.parameters.glob, ["/"], value)
  msg := sprintf("%v at %v", [value, concat(".", [sprintf("%v", [p]) | p := path[_]])])
}`,
    WORKLOADS,
    { glob: 'gcr.io/*/{app,web}*' },
  ),
  'walk with a pattern': v1(
    `
violation contains {"msg": "privileged"} if {
  [_, value] := walk(input.review.object.spec)
  value.privileged == true
}`,
    WORKLOADS,
  ),
  'a version from the tag': v1(
    r`
violation contains {"msg": msg} if {
  some c in input.review.object.spec.containers
  [[_, version]] := regex.find_all_string_submatch_n(":v?(\\d+\\.\\d+\\.\\d+)$", c.image, 1)
  semver.is_valid(version)
  semver.compare(version, input.parameters.least) == -1
  msg := sprintf("%s is older than %s", [version, input.parameters.least])
}`,
    ['Pod'],
    { least: '1.10.0' },
  ),
  'memory against a ratio': v1(
    `
violation contains {"msg": msg} if {
  some c in input.review.object.spec.containers
  ratio := units.parse_bytes(c.resources.limits.memory) / units.parse_bytes(c.resources.requests.memory)
  ratio > to_number(input.parameters.ratio)
  msg := sprintf("%s: %v, or %v MiB", [c.name, round(ratio), units.parse(c.resources.limits.memory) / 1048576])
}`,
    ['Pod'],
    { ratio: '1.5' },
  ),
  'cpu made canonical': v0(
    `
canon(o) = n { is_number(o); n := o * 1000 }
canon(o) = n { not is_number(o); endswith(o, "m"); n := to_number(replace(o, "m", "")) }
canon(o) = n { not is_number(o); re_match("^[0-9]+(\\\\.[0-9]+)?$", o); n := to_number(o) * 1000 }
violation[{"msg": msg}] {
  total := sum([canon(c.resources.limits.cpu) | c := input.review.object.spec.containers[_]])
  total > canon(input.parameters.cpu)
  msg := sprintf("%vm in all", [total])
}`,
    ['Pod'],
    { cpu: 1 },
  ),
  'probes, by field name': v0(
    `
probe_types = {t | t := input.parameters.types[_]}
violation[{"msg": msg}] {
  c := input.review.object.spec.containers[_]
  probe := input.parameters.probes[_]
  missing(c, probe)
  msg := get_message(c, input.review, probe)
}
missing(c, probe) = true { not c[probe] }
missing(c, probe) = true { fields := {f | c[probe][f]}; count(probe_types - fields) == count(probe_types) }
get_message(c, review, probe) = msg { msg := sprintf("<%v> in <%v> has no <%v>", [c.name, review.kind.kind, probe]) }`,
    ['Pod'],
    { probes: ['readinessProbe'], types: ['httpGet', 'exec'] },
  ),
  'a user that the pod or the container sets': v0(
    `
get(field, c) = out { out := c.securityContext[field] } else = out { out := input.review.object.spec.securityContext[field] } else = 0 { true }
violation[{"msg": msg}] {
  c := input.review.object.spec[["containers", "initContainers"][_]][_]
  user := get("runAsUser", c)
  count({1 | range := input.parameters.ranges[j]; user >= range.min; user <= range.max}) == 0
  msg := sprintf("%v runs as %d, not in %v", [c.name, user, input.parameters.ranges])
}`,
    ['Pod'],
    { ranges: [{ min: 100, max: 2000 }] },
  ),
  'a forgotten [_]': v0(
    `
violation[{"msg": "never"}] { input.review.object.spec.containers.securityContext.privileged }
violation[{"msg": "never either"}] { input.review.object.metadata.namespace == input.parameters.namespaces }
violation[{"msg": msg}] {
  c := input.review.object.spec.containers
  not c.resources.limits
  input.review.object.spec.hostNetwork
  msg := sprintf("%v has no limits %v", [input.review.object.metadata.name])
}`,
    ['Pod'],
    { namespaces: ['a'] },
  ),
  'a != in a loop, and too many arguments': v0(
    `
violation[{"msg": msg}] {
  policy := input.review.object.spec.containers[_].imagePullPolicy
  policy != input.parameters.allowed[_]
  msg := sprintf("policy %d", [policy, input.parameters.allowed])
}`,
    ['Pod'],
    { allowed: ['Always'] },
  ),
  'parameters that are absent': v0(`
default most = 1
most = input.parameters.most
violation[{"msg": msg, "details": {}}]{
	count(input.review.object.spec.containers)>most ; not input.parameters.off
	msg:=sprintf("more than %v",
	   [most,]
	)  # why
}`),
  'chained bodies': v0(
    `
risky(spec) { spec.hostNetwork } { spec.volumes[_].hostPath.path == "/" }
spec[s] { s := input.review.object.spec } { s := input.review.object.spec.template.spec }
violation[{"msg": "risky"}] { risky(spec[_]) }`,
    WORKLOADS,
  ),
  'with input as': v0(`
deny[msg] { input.kind == "Pod"; c := input.spec.containers[_]; c.securityContext.privileged; msg := sprintf("%v is privileged", [c.name]) }
violation[{"msg": msg}] { deny[msg] with input as input.review.object }`),
  'with a part of input': v1(
    `
bad if input.review.object.spec.hostNetwork
violation contains {"msg": "the template is bad"} if { bad with input.review.object as input.review.object.spec.template }
violation contains {"msg": "the pod is bad"} if bad`,
    WORKLOADS,
  ),
  'heads with dots': v1(`
config.limits.containers := 1
config.names contains "c0"
images[c.name] := c.image if some c in input.review.object.spec.containers
violation contains {"msg": images[name]} if { count(images) > config.limits.containers; some name in config.names }`),
  'a map of sets': v1(`
by_image[c.image] contains c.name if some c in input.review.object.spec.containers
violation contains {"msg": sprintf("%v share %v", [names, image])} if { some image, names in by_image; "c1" in names }`),
  'a default function': v1(`
default level(_) := "low"
level(c) := "high" if c.securityContext.privileged
violation contains result if {
  some i, c in input.review.object.spec.containers
  level(c) != "low"
  result := object.union({"details": {"at": i}}, {"msg": concat(": ", [c.name, level(c)])})
}`),
  'names that repeat': v0(`
violation[{"msg": msg}] {
  env := input.review.object.spec.containers[_].env
  env[i].name == env[j].name
  i < j
  msg := sprintf("%v at %v and %v", [env[i].name, i, j])
}`),
  'secrets in the environment': v1(`
# METADATA
# title: No secrets
violation contains {"msg": msg} if {
  some e in input.review.object.spec.containers[_].env
  regex.match(\`(?i)(password|token)\`, e.name)
  not "valueFrom" in object.keys(e)
  msg := sprintf("%-12s|%5d|%s", [e.name, count(e.value), substring(crypto.sha256(e.value), 0, 8)])
}`),
  'host paths by segment': v0(
    `
segments(p) = out { p != "/"; out := split(trim(p, "/"), "/") }
segments("/") = []
under(prefix, path) { a := segments(prefix); b := segments(path); count(a) <= count(b); array.slice(b, 0, count(a)) == a }
allowed(v) { under(input.parameters.paths[_].prefix, v.hostPath.path) }
violation[{"msg": sprintf("%v", [v.hostPath])}] { v := input.review.object.spec.volumes[_]; v.hostPath; not allowed(v) }`,
    ['Pod'],
    { paths: [{ prefix: '/var/log' }] },
  ),
  'tolerations as a subset': v1(
    `
violation contains {"msg": json.marshal(t)} if {
  some t in input.review.object.spec.tolerations
  not tolerated(t)
}
tolerated(t) if { some allowed in input.parameters.allowed; object.subset(t, allowed) }`,
    ['Pod'],
    { allowed: [{ key: 'gpu' }] },
  ),
  'labels against patterns': v0(
    `
violation[{"msg": msg}] {
  value := input.review.object.metadata.labels[key]
  expected := input.parameters.labels[_]
  expected.key == key
  expected.regex != ""
  not re_match(expected.regex, value)
  msg := object.get(input.parameters, "message", sprintf("%v: %v", [key, value]))
}`,
    [],
    { labels: [{ key: 'team', regex: '^[a-z]+$' }, { key: 'app' }] },
  ),
  'a label that may not change': v0(
    `
import future.keywords.in
import input.review as review
violation[{"msg": msg}] {
  review.operation in ["UPDATE"]
  some key in input.parameters.keys
  old := object.get(review.oldObject, ["metadata", "labels", key], null)
  new := object.get(review.object, ["metadata", "labels", key], null)
  old != new
  not startswith(review.userInfo.username, "system:serviceaccount:")
  msg := sprintf("%v changed %v from %v to %v", [review.userInfo.username, key, old, new])
}`,
    [],
    { keys: ['team'] },
  ),
  'only replicas may change': v1(
    `
violation contains {"msg": "more than the replicas changed"} if {
  input.review.oldObject
  input.review.operation == "UPDATE"
  json.remove(input.review.object.spec, ["replicas", "template/spec/containers"]) != json.remove(input.review.oldObject.spec, ["replicas", "template/spec/containers"])
}`,
    ['apps/Deployment'],
  ),
  'labels that were removed': v1(
    `
violation contains {"msg": sprintf("%v", [gone])} if {
  gone := object.remove(input.review.oldObject.metadata.labels, object.keys(object.get(input.review.object.metadata, "labels", {})))
  gone != {}
}`,
    [],
  ),
  'a date of expiry': v0(
    `
violation[{"msg": msg}] {
  at := time.parse_rfc3339_ns(input.review.object.metadata.annotations.expires)
  at < time.now_ns()
  [year, month, _] := time.date(at)
  msg := sprintf("expired in %d-%02d", [year, month])
}`,
    [],
  ),
  'a date in a layout': v0(
    `
violation[{"msg": "too far"}] {
  time.parse_ns("2006-01-02", input.review.object.metadata.annotations.until) > time.add_date(time.now_ns(), 1, 0, 0)
}`,
    [],
  ),
  'JSON in an annotation': v1(
    `
raw := input.review.object.metadata.annotations.config
violation contains {"msg": "not JSON"} if not json.is_valid(raw)
violation contains {"msg": sprintf("port %v", [p])} if { some p in json.unmarshal(raw).ports; p < 1024 }`,
    [],
  ),
  'replicas and a selector': v0(
    `
deployment = input.review.object
violation[{"msg": msg}] {
  replicas := object.get(deployment.spec, "replicas", 1)
  replicas % 2 == 0
  msg = sprintf("%v replicas, %.1f each", [replicas, replicas / 4])
}
violation[{"msg": "selector"}] { deployment.spec.selector.matchLabels[k] != deployment.spec.template.metadata.labels[k] }`,
    ['apps/Deployment'],
  ),
  'source ranges': v1(
    `
violation contains {"msg": sprintf("%s is outside %s", [range, concat(", ", input.parameters.cidrs)])} if {
  input.review.object.spec.type == "LoadBalancer"
  some range in object.get(input.review.object.spec, "loadBalancerSourceRanges", ["0.0.0.0/0"])
  net.cidr_is_valid(range)
  every cidr in input.parameters.cidrs { not net.cidr_contains(cidr, range) }
}
violation contains {"msg": "overlap"} if net.cidr_intersects("192.168.0.0/16", input.review.object.spec.loadBalancerSourceRanges[_])`,
    ['Service'],
    { cidrs: ['10.0.0.0/8'] },
  ),
  'port names for Istio': v0(
    `
protocols = ["http", "grpc"]
violation[{"msg": msg}] {
  service := input.review.object
  port := service.spec.ports[_]
  not valid(port)
  msg := sprintf("%v.%v: %v", [service.metadata.name, service.metadata.namespace, port])
}
valid(port) { re_match(sprintf("^(%s)(-.*)?$", [concat("|", protocols)]), port.name) }
valid(port) { port.port == numbers.range(8000, 8100)[_] }`,
    ['Service'],
  ),
  'TLS for every host': v0(
    `
violation[{"msg": msg}] {
  re_match("^(extensions|networking.k8s.io)$", input.review.kind.group)
  hosts := {h | h := input.review.object.spec.rules[_].host}
  covered := union({s | t := input.review.object.spec.tls[_]; s := {h | h := t.hosts[_]}})
  hosts & covered != hosts
  msg := sprintf("no TLS for %s", [concat(",", hosts - covered)])
}`,
    INGRESS,
  ),
  'hosts under the namespace': v1(
    `
allowed(host) if glob.match(sprintf("*.%s.example.com", [input.review.namespace]), [], host)
allowed(host) if strings.any_suffix_match(host, input.parameters.suffixes)
violation contains {"msg": upper(host)} if { host := input.review.object.spec.rules[_].host; not allowed(host) }`,
    INGRESS,
    { suffixes: ['.org'] },
  ),
  'wildcards in a role': v1(
    `
violation contains {"msg": sprintf("rule %d has * in %s", [i, field])} if {
  some i, rule in input.review.object.rules
  some field, values in object.filter(rule, {"verbs", "resources"})
  "*" in values
}`,
    ROLE,
  ),
  'subjects of a binding': v0(
    `
violation[{"msg": msg}] {
  input.review.object.roleRef = {"kind": "ClusterRole", "name": role, "apiGroup": _}
  subject := input.review.object.subjects[_]
  not listed(subject)
  msg := sprintf("%v may not be %v", [subject.name, role])
}
listed({"kind": "Group", "name": name}) { {"ops", "dev"}[name] }
listed(subject) { subject == input.parameters.subjects[_] }`,
    BINDING,
    { subjects: [{ kind: 'User', name: 'ada' }] },
  ),
  'routes of a VirtualService': v0(
    `
violation[{"msg": msg}] {
  route := input.review.object.spec[protocol][i]
  {"http", "tcp"}[protocol]
  weights := [w | w := route.route[_].weight]
  count(weights) > 0
  sum(weights) != 100
  msg := sprintf("%s[%d] adds up to %d; the most is %v", [protocol, i, sum(weights), max(weights)])
}
violation[{"msg": msg}] {
  host := input.review.object.spec.http[_].route[_].destination.host
  parts := split(host, ".")
  count(parts) > 1
  parts[1] != input.review.object.metadata.namespace
  msg := concat("", [host, " is in ", parts[1]])
}`,
    ROUTE,
  ),
  'the life of a Certificate': v1(
    `
hours := time.parse_duration_ns(object.get(input.review.object.spec, "duration", "2160h")) / 3600000000000
violation contains {"msg": sprintf("%v hours, or %s days", [hours, format_int(floor(hours / 24), 10)])} if hours > input.parameters.hours
violation contains {"msg": "wildcard"} if indexof(input.review.object.spec.dnsNames[_], "*") != -1`,
    CERTIFICATE,
    { hours: 1000 },
  ),
  'data in a Secret': v1(
    `
violation contains {"msg": sprintf("%s is weak", [key])} if {
  some key, value in input.review.object.data
  trace(sprintf("checking %v", [key]))
  print(key)
  count(trim_space(base64.decode(value))) < 6
}`,
    ['Secret'],
  ),
  'a table of paths by kind': v1(
    `
paths := {"Pod": ["spec"], "Deployment": ["spec", "template", "spec"], "CronJob": ["spec", "jobTemplate", "spec", "template", "spec"]}
spec := object.get(input.review.object, paths[input.review.kind.kind], {})
containers := array.concat(object.get(spec, "containers", []), object.get(spec, "initContainers", []))
violation contains {"msg": sprintf("%v lack limits", [names])} if {
  names := sort([c.name | some c in containers; not c.resources.limits.memory])
  names != []
}`,
    WORKLOADS,
  ),
  'a path in the parameters': v1(
    `
violation contains {"msg": sprintf("%s must be %v", [f.path, f.value])} if {
  some f in input.parameters.fields
  object.get(input.review.object, split(f.path, "."), false) != f.value
}`,
    ['Pod'],
    { fields: [{ path: 'spec.hostNetwork', value: false }] },
  ),
  'a rule by its full name': v0(
    `
import data.lib.exempt as e
errors["network"] { input.review.object.spec.hostNetwork == true }
errors["volumes"] { count(input.review.object.spec.volumes) != 0 }
ok = false { count(errors) > 0 } else = true
violation[{"msg": concat("; ", errors)}] { ok == false; not data.lib.exempt.user_exempt; not e.user_exempt }`,
    ['Pod'],
    { groups: ['system:masters'] },
    [EXEMPT],
  ),
  'the whole object in a message': v0(
    `
violation[{"msg": sprintf("%v by %v", [input.review.object.metadata, input.review.userInfo.groups])}] {
  input.review.object.metadata.annotations[key]
  contains(key, "conf") == true
  not input.review.dryRun
}`,
    ['Service'],
  ),
  'an object of objects': v1(`
ports[c.name][p.containerPort] := count(c.image) if { some c in input.review.object.spec.containers; some p in c.ports }
amounts[c.name].limits[name] := value if { some c in input.review.object.spec.containers; some name, value in c.resources.limits }
violation contains {"msg": sprintf("%v %v", [ports, amounts])} if ports.c0[80] > 5`),
  'with, for each container': v0(`
bad { input.securityContext.privileged }
name = upper(input.name)
violation[{"msg": msg}] { c := input.review.object.spec.containers[_]; not bad with input as c; msg := name with input as c }`),
  'a space after the name of a rule': v0(
    `
named (port) = name { name := port.name }
violation [{"msg": named(input.review.object.spec.ports[_])}]
{ true }`,
    ['Service'],
  ),
  'a table with numbers for keys': v0(
    `
known = {80: "http", 8080: "alt"}
refused[80] = "plain"
violation[{"msg": sprintf("%v is %v", [port + 1, name])}] { name := known[port]; port == input.review.object.spec.ports[_].port }
violation[{"msg": why}] { why := refused[input.review.object.spec.ports[_].port] }`,
    ['Service'],
  ),
  'violation as another name for deny': v1(`
deny
  contains {"msg": c.name} if { some c in input.review.object.spec.initContainers }
violation := deny`),
  'tests that contradict each other': v0(
    `
both(x) { v := [x.a, input.review.object.spec.b] }
one(x) { v := x.a }
violation[{"msg": "never"}] { both(input.review.object.spec.c); not one(input.review.object.spec.c) }
violation[{"msg": "no hosts"}] { not input.review.object.spec.dnsNames }`,
    CERTIFICATE,
  ),
  'a set with a list for its default': v0(`
default missing = []
missing = {"app", "team"} - {k | input.review.object.metadata.labels[k]} { input.review.object.metadata.labels }
violation[{"msg": label}] { missing[label] }`),
  'a set with false for its default': v0(`
default names = false
names = {c.name | c := input.review.object.spec.initContainers[_]} { input.review.object.spec.initContainers }
violation[{"msg": name}] { names[name] }`),
  'a list, an object or a set, by its keys': v1(`
spec := input.review.object.spec
things := spec.initContainers if spec.hostNetwork
else := input.review.object.metadata.labels if spec.volumes
else := {c.image | some c in spec.containers; c.securityContext}
violation contains {"msg": sprintf("%v", [key])} if some key, _ in things
violation contains {"msg": sprintf("keys %v", [[k | things[k]]])} if spec.tolerations
violation contains {"msg": "first"} if { some key, _ in things; key in {0, "app", "nginx"} }
violation contains {"msg": "one"} if { some key, _ in things; key == "nginx" }
violation contains {"msg": "own keys"} if { count(things) > 0; every key, value in things { key == value } }`),
  'a parameter with a set for its default': v0(
    `
get(o, k, d) = o[k]
get(o, k, d) = d { not o[k] }
violation[{"msg": sprintf("%v at %v", [field, at])}] {
  field := {"teams", "absent"}[_]
  get(input.parameters, field, {"Blue1"})[at] == input.review.object.metadata.labels.team
}`,
    ['Pod'],
    { teams: ['red'] },
  ),
  'a rule that its library lacks': v0(
    `
import data.lib.shared
violation[{"msg": "host"}] { not shared.is_exempt; input.review.object.spec.hostNetwork }
violation[{"msg": why}] { why := shared.reasons[_] }`,
    ['Pod'],
    {},
    ['package lib.shared\nexempt { true }'],
  ),
  'a change, but for a patch': v1(
    `
levelled(o) := json.patch(o.spec, [{"op": "add", "path": "/replicas", "value": 1}, {"op": "remove", "path": "/template"}])
violation contains {"msg": "changed"} if levelled(input.review.oldObject) != levelled(input.review.object)`,
    ['apps/Deployment'],
  ),
  'with a field of the object': v0(
    `
found[c.name] { c := input.review.object.spec.containers[_]; c.securityContext.privileged }
found[input.review.object.metadata.name] { input.review.object.spec.hostNetwork }
violation[{"msg": name}] {
  spec := input.review.object.spec.template.spec
  found[name] with input.review.object.spec as spec
}`,
    ['apps/Deployment'],
  ),
  'with a field whose parent may be absent': v0(
    `
shown := sprintf("%v %v", [input.review.object.spec.securityContext, input.parameters])
violation[{"msg": msg}] {
  input.review.object.spec.hostNetwork
  msg := shown with input.review.object.spec.securityContext.a.b as 1 with input.parameters.list.c as 2
}`,
    ['Pod'],
    { list: [1], other: 'x' },
  ),
  'a freeze by the day': v0(
    `
violation[{"msg": sprintf("%v at %v", [day, hour])}] {
  at := [time.parse_rfc3339_ns(input.review.object.metadata.annotations.expires), input.parameters.zone]
  day := time.weekday(at)
  [hour, _, _] := time.clock(at)
}`,
    ['Service'],
    { zone: 'America/Toronto' },
  ),
};

/** These are sent deletions and connections too. */
export const OPERATION_TEMPLATES = {
  'protection from deletion': v0(
    `
violation[{"msg": sprintf("%v of %v is protected", [input.review.name, input.review.object.metadata.labels.team])}] {
  input.review.operation == "DELETE"
  input.review.oldObject.metadata.labels.team
}`,
    ['Service'],
  ),
  'a count, for deletions too': v0(
    `
violation[{"msg": "pods are running"}] {
  {"CREATE", "DELETE"}[input.review.operation]
  count(data.inventory.namespace[input.review.namespace].v1.Pod) > 1
}`,
    ['Service'],
  ),
  'a count, for an exec': v0(
    `
violation[{"msg": "crowded"}] { count(data.inventory.namespace[input.review.namespace].v1.Pod) > 1 }`,
    ['PodExecOptions'],
  ),
  'a shell in a pod': v0(
    `
violation[{"msg": msg}] {
  input.review.kind.kind == "PodExecOptions"
  input.review.object.command[0] == "sh"
  startswith(input.review.name, "x")
  msg := sprintf("%v may not enter %v/%v", [input.review.userInfo.username, input.review.namespace, input.review.name])
}`,
    ['PodExecOptions'],
  ),
};

export const TEMPLATE_STRINGS = [
  r`$"{c.name} has {c.imagePullPolicy} and {c.ports}, \{not} {count(c.name) + 1}\t\"é\"."`,
  '$`raw \\d \\{ {c.name} "{ {"a": c.image}.a }"\n{$"in {c.securityContext.runAsUser}"}`',
  r`concat("", [$"", $"{null}{ {1, 2} }{[x | some x in c.env]} }"])`,
].map((text) => ({
  ...v1(
    `violation contains {"msg": ${text}} if { some c in input.review.object.spec.containers; c.securityContext.privileged }`,
  ),
  isV1: true,
}));
