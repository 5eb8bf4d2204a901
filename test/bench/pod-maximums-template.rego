# The limits of policies/pod-maximums.yaml as a ConstraintTemplate's Rego, for `import gatekeeper`.
package podmaximums

project(name) := data.inventory.cluster.v1.Namespace[name].metadata.labels["field.cattle.io/projectId"]

in_state(pod, state) {
	pod.status.phase == state
}

in_state(pod, state) {
	pod.status.containerStatuses[_].state.waiting.reason == state
}

violation[{"msg": msg}] {
	limit := input.parameters.namespace[_]
	pods := [pod | pod := data.inventory.namespace[input.review.namespace].v1.Pod[_]; in_state(pod, limit.state)]
	count(pods) > limit.max
	msg := sprintf("the namespace has %v pods in %v", [count(pods), limit.state])
}

violation[{"msg": msg}] {
	limit := input.parameters.project[_]
	members := {name | data.inventory.cluster.v1.Namespace[name]; project(name) == project(input.review.namespace)}
	pods := [pod | pod := data.inventory.namespace[members[_]].v1.Pod[_]; in_state(pod, limit.state)]
	count(pods) > limit.max
	msg := sprintf("the project has %v pods in %v", [count(pods), limit.state])
}
