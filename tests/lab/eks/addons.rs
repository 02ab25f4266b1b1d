//! The stand-in's add-ons, whose creates and updates are real applies to a lab's API server.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::call::{Answer, Call, Refusal};
use super::{ACCOUNT, CLUSTER, KUBERNETES, REGION};
use crate::lab::{APPLY_PATCH, EKS, Outcome, agent, send, url_of};

const CONFLICTS: &str = "Conflicts found when trying to apply. Will not continue due to resolve \
    conflicts mode. Conflicts:";

/// All add-ons that can be had, installed or not.
#[derive(Default)]
pub struct Addons {
    pub by_name: BTreeMap<String, ManagedAddon>,
    pub(super) api_port: Option<u16>,
}

/// One add-on, as EKS keeps it.
#[derive(Clone)]
pub struct ManagedAddon {
    /// Its objects for some values, as a chart would give them.
    pub chart: fn(&Value) -> Vec<Value>,
    /// For each version of Kubernetes, the last that fits and is no preview is the default.
    pub versions: BTreeMap<String, AddonVersion>,
    pub is_installed: bool,
    pub version: String,
    pub namespace: String,
    pub values: Option<String>,
    pub role: Option<String>,
    /// The role of each ServiceAccount that has an association.
    pub pod_identities: BTreeMap<String, String>,
    pub tags: BTreeMap<String, String>,
    /// The message of its last create or update, if that failed.
    pub conflict: Option<String>,
    pub status: &'static str,
}

/// One version of an add-on.
#[derive(Clone)]
pub struct AddonVersion {
    pub schema: Value,
    /// The versions of Kubernetes that it runs on.
    pub fits: Vec<&'static str>,
    /// Whether it is offered, and is never the default.
    pub is_preview: bool,
    /// The tag of its images, if that is not the chart's.
    pub tag: Option<&'static str>,
}

impl ManagedAddon {
    /// Offers another version, which starts as a copy of the installed one with new images.
    pub fn offer(&mut self, name: &'static str, fits: &[&'static str]) -> &mut AddonVersion {
        let version = AddonVersion {
            fits: fits.to_vec(),
            tag: Some(name),
            ..self.versions[&self.version].clone()
        };
        self.versions.entry(name.to_owned()).or_insert(version)
    }

    pub fn find_default(&self, kubernetes: &str) -> Option<&String> {
        let mut versions = self.versions.iter();
        let found = versions
            .rfind(|(_, version)| version.fits.contains(&kubernetes) && !version.is_preview);
        found.map(|(name, _)| name)
    }

    /// Not installed yet.
    pub fn new(chart: fn(&Value) -> Vec<Value>, schema: Value) -> Self {
        let version = "v1.2.3-eksbuild.1".to_owned();
        Self {
            chart,
            versions: [(
                version.clone(),
                AddonVersion {
                    schema,
                    fits: vec![KUBERNETES],
                    is_preview: false,
                    tag: None,
                },
            )]
            .into(),
            is_installed: false,
            version,
            namespace: "kube-system".to_owned(),
            values: None,
            role: None,
            pod_identities: BTreeMap::new(),
            tags: BTreeMap::new(),
            conflict: None,
            status: "ACTIVE",
        }
    }

    /// Its configuration values, parsed.
    pub fn parsed_values(&self) -> Value {
        serde_saphyr::from_str(self.values.as_deref().unwrap_or("{}")).unwrap()
    }

    pub fn objects(&self) -> Vec<Value> {
        let mut objects = (self.chart)(&self.parsed_values());
        for object in &mut objects {
            if object["metadata"].get("namespace").is_some() {
                object["metadata"]["namespace"] = json!(self.namespace);
            }
            let tag = self
                .versions
                .get(&self.version)
                .and_then(|version| version.tag);
            if let Some((tag, image)) =
                tag.zip(object.pointer_mut("/spec/template/spec/containers/0/image"))
            {
                *image = json!(format!("main:{tag}"));
            }
            if let Some(role) = &self.role
                && object["kind"] == "ServiceAccount"
            {
                object["metadata"]["annotations"]["eks.amazonaws.com/role-arn"] = json!(role);
            }
        }
        objects
    }

    fn schema_of(&self, version: &str) -> Result<&Value, Refusal> {
        let unknown = || Refusal::invalid(format!("Addon version {version} is not supported"));
        self.versions
            .get(version)
            .map(|version| &version.schema)
            .ok_or_else(unknown)
    }

    /// Values are replaced whole. A role that is not sent again is dropped, whereas associations stay.
    fn changed_by(&self, request: &Value, kubernetes: &str) -> Result<Self, Refusal> {
        let text = |field: &str| request[field].as_str().map(str::to_owned);
        let mut changed = self.clone();
        changed.values = text("configurationValues").or(changed.values);
        changed.version = text("addonVersion").unwrap_or(changed.version);
        changed.role = text("serviceAccountRoleArn");
        if let Some(namespace) = request["namespaceConfig"]["namespace"].as_str() {
            changed.namespace = namespace.to_owned();
        }
        if let Some(associations) = request["podIdentityAssociations"].as_array() {
            let field = |item: &Value, name: &str| item[name].as_str().unwrap().to_owned();
            let pair = |item| (field(item, "serviceAccount"), field(item, "roleArn"));
            changed.pod_identities = associations.iter().map(pair).collect();
        }
        let schema = changed.schema_of(&changed.version)?;
        if changed.version != self.version
            && !changed.versions[&changed.version]
                .fits
                .contains(&kubernetes)
        {
            return Err(Refusal::invalid(
                "Addon version specified is not supported".to_owned(),
            ));
        }
        jsonschema::validate(schema, &changed.parsed_values())
            .map_err(|error| Refusal::invalid(format!("ConfigurationValue: {error}")))?;
        Ok(changed)
    }

    pub fn description(&self, name: &str) -> Value {
        let start = format!("arn:aws:eks:{REGION}:{ACCOUNT}");
        let association =
            |account| format!("{start}:podidentityassociation/{CLUSTER}/{name}.{account}");
        let issue = |message| json!({"code": "ConfigurationConflict", "message": message});
        json!({"addon": {
            "addonName": name,
            "clusterName": CLUSTER,
            "addonArn": format!("{start}:addon/{CLUSTER}/{name}/1"),
            "addonVersion": self.version,
            "status": self.status,
            "health": {"issues": self.conflict.iter().map(issue).collect::<Value>()},
            "namespaceConfig": {"namespace": self.namespace},
            "configurationValues": self.values,
            "serviceAccountRoleArn": self.role,
            "podIdentityAssociations": self.pod_identities.keys().map(association).collect::<Value>(),
            "tags": self.tags,
        }})
    }
}

impl Addons {
    /// Installs it by force, past any guard.
    pub fn install(&mut self, name: &str, addon: ManagedAddon) {
        self.by_name.insert(name.to_owned(), addon.clone());
        self.apply(name, addon, "OVERWRITE");
    }

    pub(super) fn action_of(call: &Call) -> Option<&'static str> {
        Some(match call.route().as_slice() {
            ["GET", "addons", "configuration-schemas"] => "eks:DescribeAddonConfiguration",
            ["GET", "addons", "supported-versions"] => "eks:DescribeAddonVersions",
            ["GET", "clusters", _, "addons"] => "eks:ListAddons",
            ["POST", "clusters", _, "addons"] => "eks:CreateAddon",
            ["GET", "clusters", _, "addons", _] => "eks:DescribeAddon",
            ["DELETE", "clusters", _, "addons", _] => "eks:DeleteAddon",
            ["POST", "clusters", _, "addons", _, "update"] => "eks:UpdateAddon",
            ["GET", "clusters", _, "pod-identity-associations", _] => {
                "eks:DescribePodIdentityAssociation"
            }
            _ => return None,
        })
    }

    pub(super) fn answer(&mut self, action: &str, call: &Call, kubernetes: &str) -> Answer {
        let in_path = call.route().get(4).copied().unwrap_or_default();
        match action {
            "eks:DescribeAddonConfiguration" => {
                let addon = self.available(&call.query["addonName"])?;
                let schema = addon.schema_of(&call.query["addonVersion"])?;
                Ok(json!({"configurationSchema": schema.to_string()}))
            }
            "eks:DescribeAddonVersions" => Ok(self.versions(call)),
            "eks:ListAddons" => {
                let installed = self.by_name.iter().filter(|(_, addon)| addon.is_installed);
                Ok(call.page("addons", installed.map(|(name, _)| name.as_str())))
            }
            "eks:DescribeAddon" => Ok(self.installed(in_path)?.description(in_path)),
            "eks:CreateAddon" => self.create(call, kubernetes),
            "eks:UpdateAddon" => {
                let changed = self
                    .installed(in_path)?
                    .changed_by(&call.body, kubernetes)?;
                self.apply(in_path, changed, mode_of(call));
                Ok(json!({"update": {"id": "last", "type": "AddonUpdate"}}))
            }
            "eks:DeleteAddon" => self.delete(in_path, call),
            _ => self.association(in_path),
        }
    }

    fn available(&self, name: &str) -> Result<&ManagedAddon, Refusal> {
        let unknown = || Refusal::invalid(format!("Addon {name} is not supported"));
        self.by_name.get(name).ok_or_else(unknown)
    }

    fn installed(&self, name: &str) -> Result<&ManagedAddon, Refusal> {
        let missing =
            || Refusal::not_found(format!("No addon: {name} found in cluster: {CLUSTER}"));
        let found = self.by_name.get(name).filter(|addon| addon.is_installed);
        found.ok_or_else(missing)
    }

    fn versions(&self, call: &Call) -> Value {
        let wanted = call.query.get("addonName");
        let addons = self.by_name.iter();
        let addons = addons.filter(|(name, _)| wanted.is_none_or(|wanted| wanted == *name));
        let entry = |(name, addon): (&String, &ManagedAddon)| {
            let versions = addon.versions.iter().rev().map(|(name, version)| {
                let describe = |fit: &&str| json!({"clusterVersion": fit, "defaultVersion": addon.find_default(fit) == Some(name)});
                json!({"addonVersion": name, "compatibilities": version.fits.iter().map(describe).collect::<Value>()})
            });
            json!({
                "addonName": name,
                "defaultNamespace": addon.namespace,
                "addonVersions": versions.collect::<Value>(),
            })
        };
        call.page("addons", addons.map(entry))
    }

    fn association(&self, id: &str) -> Answer {
        let (name, account) = id.split_once('.').unwrap();
        let role = &self.installed(name)?.pod_identities[account];
        Ok(json!({"association": {"serviceAccount": account, "roleArn": role}}))
    }

    fn create(&mut self, call: &Call, kubernetes: &str) -> Answer {
        let name = call.body["addonName"].as_str().unwrap();
        if self.installed(name).is_ok() {
            return Err(Refusal::new(
                409,
                "ResourceInUseException",
                "Addon already exists.",
            ));
        }
        let changed = self.available(name)?.changed_by(&call.body, kubernetes)?;
        // On a create, PRESERVE fails as NONE does.
        self.apply(name, changed, &mode_of(call).replace("PRESERVE", "NONE"));
        Ok(self.by_name[name].description(name))
    }

    fn delete(&mut self, name: &str, call: &Call) -> Answer {
        let mut addon = self.installed(name)?.clone();
        if call.query.get("preserve").is_none_or(|word| word != "true") {
            for object in addon.objects() {
                self.send("DELETE", &url_of(&object), "");
            }
        }
        let description = addon.description(name);
        addon.is_installed = false;
        addon.values = None;
        addon.conflict = None;
        self.by_name.insert(name.to_owned(), addon);
        Ok(description)
    }

    /// PRESERVE leaves an object that has a conflict alone as a whole.
    fn apply(&mut self, name: &str, mut addon: ManagedAddon, mode: &str) {
        let mut conflicts = Vec::new();
        let mut to_apply = Vec::new();
        for object in self.api_port.iter().flat_map(|_| addon.objects()) {
            let found = self.conflicts_in(&object);
            if found.is_empty() || mode == "OVERWRITE" {
                to_apply.push(object);
            }
            conflicts.extend(found);
        }
        let fails = mode == "NONE" && !conflicts.is_empty();
        for object in to_apply.iter().filter(|_| !fails) {
            self.patch(object, "force=true").succeeded();
        }
        addon.conflict = fails.then(|| format!("{CONFLICTS}\n{}", conflicts.join("\n")));
        addon.status = match (fails, addon.is_installed) {
            (false, _) => "ACTIVE",
            (true, true) => "UPDATE_FAILED",
            (true, false) => "CREATE_FAILED",
        };
        addon.is_installed = true;
        self.by_name.insert(name.to_owned(), addon);
    }

    /// As EKS words them.
    fn conflicts_in(&self, object: &Value) -> Vec<String> {
        let trial = self.patch(object, "dryRun=All");
        if trial.ok {
            return Vec::new();
        }
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut kind = text(&object["kind"]);
        if let Some((group, _)) = text(&object["apiVersion"]).split_once('/') {
            kind += &format!(".{group}");
        }
        let name = text(&object["metadata"]["name"]);
        let status = trial.prints(409, &[]).json();
        let causes = status["details"]["causes"].as_array().unwrap().iter();
        causes
            .map(|cause| format!("{kind} {name} - {}", text(&cause["field"])))
            .collect()
    }

    fn patch(&self, object: &Value, query: &str) -> Outcome {
        let path = format!("{}?fieldManager=eks&{query}", url_of(object));
        self.send("PATCH", &path, &object.to_string())
    }

    fn send(&self, method: &str, path: &str, body: &str) -> Outcome {
        let url = format!("https://127.0.0.1:{}{path}", self.api_port.unwrap());
        let headers = [
            ("Authorization", "Bearer admin"),
            ("Impersonate-User", EKS),
            ("Impersonate-Group", "people"),
            APPLY_PATCH,
        ];
        send(&agent(), method, &url, &headers, body)
    }
}

fn mode_of(call: &Call) -> &str {
    call.body["resolveConflicts"].as_str().unwrap_or("NONE")
}
