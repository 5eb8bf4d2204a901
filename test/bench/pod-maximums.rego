# policies/pod-maximums.yaml for OPA, over objects laid out as kube-mgmt replicates them.
#
# It visits only the namespaces of the pod's project, and counts each state with an array comprehension whose
# constant is unified straight into the reference, so no function or rule is called for a pod.
package system

namespace := input.request.namespace

project := data.kubernetes.namespaces[namespace].metadata.labels["field.cattle.io/projectId"]

members := [name | data.kubernetes.namespaces[name].metadata.labels["field.cattle.io/projectId"] == project]

tally(names) := {"pending": pending + 1, "active": (pending + running) + 1, "crashloop": crashloop} if {
	phases := [phase | phase := data.kubernetes.pods[names[_]][_].status.phase]
	pending := count([1 | phases[_] == "Pending"])
	running := count([1 | phases[_] == "Running"])
	crashloop := count({[name, pod] |
		name := names[_]
		data.kubernetes.pods[name][pod].status.containerStatuses[_].state.waiting.reason == "CrashLoopBackOff"
	} | {[name, pod] |
		name := names[_]
		data.kubernetes.pods[name][pod].status.initContainerStatuses[_].state.waiting.reason == "CrashLoopBackOff"
	})
}

deny contains sprintf("pod-maximums/%s: %d pods in %s", [limit, total, namespace]) if {
	some limit, total in tally([namespace])
	total > data.limits.namespace[limit]
}

deny contains sprintf("pod-maximums/project-%s: %d pods in %s", [limit, total, project]) if {
	some limit, total in tally(members)
	total > data.limits.project[limit]
}

verdict := {"allowed": false, "status": {"code": 403, "message": concat("\n", deny)}} if {
	count(deny) > 0
} else := {"allowed": true}

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": object.union(verdict, {"uid": input.request.uid}),
}
