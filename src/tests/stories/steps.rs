//! The writes that stories are made of, and the objects that they write to.

use serde_json::{Value, json};

pub const EKS_USER: &str = "eks:addon-manager";
pub const ROLES: &str = ".data.mapRoles";

/// What a step does to its object.
#[derive(Clone)]
pub enum Action {
    /// A strategic merge patch, which creates the object if there is none.
    Patch(Value),
    Apply(Value),
    EditBody(fn(&mut Value)),
    /// An edit of the entries of `managedFields`.
    EditEntries(fn(&mut Vec<Value>)),
    Scale(i64),
    Delete,
    /// No write: from here on a guard watches, and keeps a ledger.
    GuardStarts,
}

/// One write, and who makes it.
#[derive(Clone)]
pub struct Step {
    /// Any version of the object, for its kind and name.
    pub object: Value,
    pub action: Action,
    pub manager: String,
    /// False for a client that leaves its manager's name to the User-Agent.
    pub names_manager: bool,
    pub user: Value,
    /// False for a write that the watch has not brought yet.
    pub is_seen: bool,
}

impl Step {
    fn new(object: &Value, action: Action) -> Self {
        Self {
            object: object.clone(),
            action,
            manager: "kubectl-edit".to_owned(),
            names_manager: true,
            user: json!({"username": "alice"}),
            is_seen: true,
        }
    }

    pub fn by(mut self, manager: &str) -> Self {
        self.manager = manager.to_owned();
        self
    }

    pub fn unnamed(mut self) -> Self {
        self.names_manager = false;
        self
    }

    pub fn unseen(mut self) -> Self {
        self.is_seen = false;
        self
    }

    pub fn user(mut self, name: &str) -> Self {
        self.user["username"] = json!(name);
        self
    }

    pub fn in_group(mut self, group: &str) -> Self {
        self.user["groups"] = json!([group]);
        self
    }

    pub fn signed_in_as(mut self, resource: &str) -> Self {
        self.user["extra"] = json!({"canonicalArn": [arn(resource)]});
        self
    }
}

pub fn guard_starts() -> Step {
    Step::new(&Value::Null, Action::GuardStarts)
}

pub fn patch(object: &Value, patch: Value) -> Step {
    Step::new(object, Action::Patch(patch))
}

/// Writes all of `object` as an Update.
pub fn update(manager: &str, object: &Value) -> Step {
    patch(object, object.clone()).by(manager)
}

pub fn apply(manager: &str, manifest: &Value) -> Step {
    Step::new(manifest, Action::Apply(manifest.clone())).by(manager)
}

pub fn eks_applies(manifest: &Value) -> Step {
    apply("eks", manifest).user(EKS_USER)
}

pub fn edit_body(object: &Value, edit: fn(&mut Value)) -> Step {
    Step::new(object, Action::EditBody(edit))
}

pub fn edit_entries(object: &Value, edit: fn(&mut Vec<Value>)) -> Step {
    Step::new(object, Action::EditEntries(edit))
}

pub fn strip(object: &Value) -> Step {
    edit_entries(object, Vec::clear)
}

pub fn scale(replicas: i64) -> Step {
    Step::new(&coredns(), Action::Scale(replicas)).by("kubectl")
}

pub fn delete(object: &Value) -> Step {
    Step::new(object, Action::Delete).unnamed()
}

pub fn patch_pod(object: &Value, spec: Value) -> Step {
    patch(object, json!({"spec": {"template": {"spec": spec}}}))
}

/// Patches the container aws-node.
pub fn patch_container(mut container: Value) -> Step {
    container["name"] = json!("aws-node");
    patch_pod(&aws_node(), json!({"containers": [container]}))
}

pub fn set_env(name: &str, value: &str) -> Step {
    patch_container(json!({"env": [{"name": name, "value": value}]})).by("kubectl-set")
}

pub fn unset_env(name: &str) -> Step {
    patch_container(json!({"env": [{"name": name, "$patch": "delete"}]})).by("kubectl-set")
}

/// Gives the container aws-node a second ADDITIONAL_ENI_TAGS.
pub fn repeat_first_variable() -> Step {
    edit_body(&aws_node(), |object| {
        let variables = &mut object["spec"]["template"]["spec"]["containers"][0]["env"];
        let variables = variables.as_array_mut().unwrap();
        variables.push(variables[0].clone());
    })
}

pub fn annotate(object: &Value, annotations: Value) -> Step {
    patch(object, json!({"metadata": {"annotations": annotations}})).by("kubectl-annotate")
}

pub fn set_data(object: &Value, data: Value) -> Step {
    patch(object, json!({"data": data}))
}

/// The path of a variable of the container aws-node.
pub fn env_item(name: &str) -> String {
    format!(r#".spec.template.spec.containers[name="aws-node"].env[name="{name}"]"#)
}

pub fn env_value(name: &str) -> String {
    format!("{}.value", env_item(name))
}

/// The objects that EKS has applied when a story begins.
pub fn addon_objects() -> Vec<Value> {
    serde_saphyr::from_multiple(include_str!("../../../tests/fixtures/addons.yaml")).unwrap()
}

pub fn addon_object(kind: &str, name: &str) -> Value {
    let is_wanted = |object: &Value| object["kind"] == kind && object["metadata"]["name"] == name;
    addon_objects().into_iter().find(is_wanted).unwrap()
}

pub fn aws_node() -> Value {
    addon_object("DaemonSet", "aws-node")
}

pub fn aws_node_with(name: &str, value: &str) -> Value {
    let mut object = aws_node();
    let variables = &mut object["spec"]["template"]["spec"]["containers"][0]["env"];
    let variables = variables.as_array_mut().unwrap();
    match variables
        .iter_mut()
        .find(|variable| variable["name"] == name)
    {
        Some(variable) => variable["value"] = json!(value),
        None => variables.push(json!({"name": name, "value": value})),
    }
    object
}

pub fn coredns() -> Value {
    addon_object("Deployment", "coredns")
}

pub fn corefile() -> Value {
    addon_object("ConfigMap", "coredns")
}

/// Lists in `data` become YAML text, one entry to a line.
pub fn config_map(namespace: &str, name: &str, mut data: Value) -> Value {
    for value in data.as_object_mut().unwrap().values_mut() {
        if let Some(entries) = value.as_array() {
            let lines: String = entries.iter().map(|entry| format!("- {entry}\n")).collect();
            *value = json!(lines);
        }
    }
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": namespace},
        "data": data,
    })
}

pub fn aws_auth(data: Value) -> Value {
    config_map("kube-system", "aws-auth", data)
}

/// aws-auth with these entries, or this text, under `mapRoles`.
pub fn roles(list: Value) -> Value {
    aws_auth(json!({"mapRoles": list}))
}

pub fn users(list: Value) -> Value {
    aws_auth(json!({"mapUsers": list}))
}

/// EKS writes `mapRoles` whole when a node group comes or goes.
pub fn eks_maps(list: Value) -> Step {
    update("vpcLambda", &roles(list)).user("eks:node-manager")
}

pub fn arn(resource: &str) -> String {
    format!("arn:aws:iam::111122223333:{resource}")
}

pub fn role(name: &str, group: &str) -> Value {
    json!({"rolearn": arn(&format!("role/{name}")), "username": name, "groups": [group]})
}

pub fn node(name: &str) -> Value {
    json!({
        "rolearn": arn(&format!("role/{name}")),
        "username": "system:node:{{EC2PrivateDNSName}}",
        "groups": ["system:bootstrappers", "system:nodes"],
    })
}

pub fn admin() -> Value {
    role("admin", "system:masters")
}

pub fn dev() -> Value {
    role("dev", "developers")
}

pub fn person(name: &str) -> Value {
    json!({"userarn": arn(&format!("user/{name}")), "username": name, "groups": ["viewers"]})
}

/// `mapping` with one field set.
pub fn with(mut mapping: Value, field: &str, value: Value) -> Value {
    mapping[field] = value;
    mapping
}

/// A node role that Windows nodes use.
pub fn windows_node(name: &str) -> Value {
    let groups = [
        "eks:kube-proxy-windows",
        "system:bootstrappers",
        "system:nodes",
    ];
    with(node(name), "groups", json!(groups))
}

/// Terraform applies `mapRoles`.
pub fn terraform(list: Value) -> Step {
    apply("Terraform", &roles(list))
}

/// Someone writes `mapRoles` in k9s.
pub fn editor(list: Value) -> Step {
    update("k9s", &roles(list))
}
