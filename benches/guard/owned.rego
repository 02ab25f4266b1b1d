# Refuses a write that takes a field from manager eks.
# It compares no values, so it does less than owned-field.
package guard

sets(object) := [entry.fieldsV1 |
	some entry in object.metadata.managedFields
	entry.manager == "eks"
]

members(object) := {path | walk(sets(object), [path, {}])}

taken := members(input.request.oldObject) - members(input.request.object) if {
	not startswith(input.request.userInfo.username, "eks:")
	sets(input.request.oldObject) != sets(input.request.object)
} else := set()

review := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {
		"uid": input.request.uid,
		"allowed": count(taken) == 0,
		"status": {"message": sprintf("owned by eks: %v", [taken])},
	},
}
