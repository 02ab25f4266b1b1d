//! Which add-on an object belongs to.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::file;
use super::related::Related;
use super::role_rules::RoleRules;
use super::schema::Schema;
use super::settings::{ConfigurationKey, Settings};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{Object, ObjectRef};
use crate::text::printable::brief;

/// The name under which findings on aws-auth are grouped, as if it were an add-on.
pub const AWS_AUTH: &str = "aws-auth";
/// The name of an add-on that neither the catalogue nor its labels name.
pub const UNKNOWN: &str = "other";

/// The catalogue's files, one for each add-on. docs/internals/catalogue.md describes them.
const FILES: [&str; 16] = [
    include_str!("catalogue/vpc-cni.yaml"),
    include_str!("catalogue/coredns.yaml"),
    include_str!("catalogue/kube-proxy.yaml"),
    include_str!("catalogue/aws-ebs-csi-driver.yaml"),
    include_str!("catalogue/aws-efs-csi-driver.yaml"),
    include_str!("catalogue/eks-pod-identity-agent.yaml"),
    include_str!("catalogue/metrics-server.yaml"),
    include_str!("catalogue/snapshot-controller.yaml"),
    include_str!("catalogue/amazon-cloudwatch-observability.yaml"),
    include_str!("catalogue/aws-guardduty-agent.yaml"),
    include_str!("catalogue/aws-mountpoint-s3-csi-driver.yaml"),
    include_str!("catalogue/aws-fsx-csi-driver.yaml"),
    include_str!("catalogue/adot.yaml"),
    include_str!("catalogue/eks-node-monitoring-agent.yaml"),
    include_str!("catalogue/cert-manager.yaml"),
    include_str!("catalogue/external-dns.yaml"),
];

/// The labels that may name an object's add-on, the most telling first.
const NAMING_LABELS: [&str; 3] = [
    "eks.amazonaws.com/component",
    "app.kubernetes.io/name",
    "k8s-app",
];
const LONGEST_LABEL_VALUE: usize = 63;

/// The add-ons whose objects and keys are known.
#[derive(Debug, Clone)]
pub struct Catalogue {
    pub addons: Vec<Addon>,
}

/// One EKS add-on.
#[derive(Debug, Clone)]
pub struct Addon {
    /// The name in EKS, such as `vpc-cni`.
    pub name: String,
    /// Where EKS puts it unless told otherwise.
    pub namespace: String,
    /// The ServiceAccount that takes its IAM role, if it has one.
    pub service_account: Option<String>,
    /// The configuration schema of the add-on version, if it was read.
    pub schema: Option<Arc<Schema>>,
    /// Whether the catalogue has no file for the add-on, so that its settings come from its schema
    /// alone.
    pub is_inferred: bool,
    /// Whether an object's name alone is a sign that EKS once had it. It is not for what clusters
    /// often run by Helm or kubectl.
    pub is_known_by_name: bool,
    /// The names of its objects.
    pub objects: Vec<String>,
    /// The objects whose names other add-ons use too. They are this add-on's only in its usual
    /// namespace.
    pub objects_in_namespace: Vec<String>,
    /// The values by which labels name it.
    pub labels: Vec<String>,
    /// The settings of each object that has configuration keys.
    pub settings: Vec<Settings>,
    /// The `matchLabels` of each workload's selector in EKS's manifest, by `KIND/NAME`, where known.
    pub selectors: BTreeMap<String, serde_json::Value>,
    pub related: Vec<Related>,
    /// The rules of the roles that depend on a key, by `KIND/NAME`.
    pub roles: BTreeMap<String, RoleRules>,
    /// The rest of its schema's keys.
    pub keys_without_field: Vec<ConfigurationKey>,
}

impl Addon {
    fn has_object(&self, target: &ObjectRef) -> bool {
        self.objects.contains(&target.name)
            || (target.namespace == self.namespace
                && self.objects_in_namespace.contains(&target.name))
    }

    /// The keys that bear on a field, though no value of theirs can be derived from it.
    pub fn keys_related_to(&self, target: &ObjectRef, path: &Path) -> Vec<ConfigurationKey> {
        let bearing = self
            .related
            .iter()
            .filter(|related| related.bears_on(target, path));
        bearing.flat_map(|related| related.keys.clone()).collect()
    }

    /// Whether its values can have this key at their top, as far as the catalogue knows.
    pub fn has_top_level_key(&self, name: &str) -> bool {
        let from_fields = self.settings.iter().flat_map(Settings::keys);
        let related = self.related.iter().flat_map(|related| &related.keys);
        let mut keys = from_fields.chain(related).chain(&self.keys_without_field);
        keys.any(|key| key.0.first().is_some_and(|top| top == name))
    }

    pub fn is_named_in_labels(&self, object: &Object) -> bool {
        naming_labels(object).any(|label| self.labels.contains(&label))
    }
}

fn naming_labels(object: &Object) -> impl Iterator<Item = String> {
    NAMING_LABELS
        .iter()
        .filter_map(|key| object.label(key))
        .filter(|label| !label.is_empty())
        .map(|label| brief(&label, LONGEST_LABEL_VALUE))
}

impl Catalogue {
    /// Each cluster of a fleet adds to a copy of its own, so the files are parsed only once.
    pub fn built_in() -> Self {
        static BUILT_IN: LazyLock<Catalogue> = LazyLock::new(|| {
            let read = |source| file::read(source).expect("the built-in catalogue is tested");
            Catalogue {
                addons: FILES.into_iter().map(read).collect(),
            }
        });
        BUILT_IN.clone()
    }

    pub fn addon_names(&self) -> impl Iterator<Item = &str> {
        self.addons.iter().map(|addon| addon.name.as_str())
    }

    pub fn addon(&self, name: &str) -> Option<&Addon> {
        self.addons.iter().find(|addon| addon.name == name)
    }

    /// The add-on that has an object or a label of this name, and another name itself.
    pub fn addon_that_goes_by(&self, name: &str) -> Option<&Addon> {
        let goes_by = |addon: &&Addon| {
            addon
                .objects
                .iter()
                .chain(&addon.labels)
                .any(|own| own == name)
        };
        self.addons
            .iter()
            .find(goes_by)
            .filter(|_| !self.knows(name))
    }

    pub fn knows(&self, name: &str) -> bool {
        self.addon(name).is_some()
    }

    /// Every name that findings are grouped under with no help from labels or the policy.
    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.addon_names().chain([AWS_AUTH, UNKNOWN])
    }

    /// The add-on that has an object of this name in this place, whoever manages that object now.
    pub fn addon_in_usual_place(&self, target: &ObjectRef) -> Option<&Addon> {
        self.addon_by_object_name(target)
            .filter(|addon| target.namespace.is_empty() || target.namespace == addon.namespace)
    }

    /// The names of the objects that are known to be an add-on's by name alone.
    pub fn list_known_names(&self) -> impl Iterator<Item = &String> {
        self.addons
            .iter()
            .filter(|addon| addon.is_known_by_name)
            .flat_map(|addon| &addon.objects)
    }

    /// The add-on that an object may have been taken from, going by nothing but its name and place.
    pub fn addon_known_by_name(&self, target: &ObjectRef) -> Option<&Addon> {
        self.addon_in_usual_place(target)
            .filter(|addon| addon.is_known_by_name)
    }

    /// The add-on of an object that is known to be EKS's. It goes by name alone, since an add-on may
    /// be put in any namespace.
    pub fn addon_by_object_name(&self, target: &ObjectRef) -> Option<&Addon> {
        self.addons.iter().find(|addon| addon.has_object(target))
    }

    /// The add-on that an object of EKS's belongs to. Labels name one that the catalogue lacks.
    pub fn addon_name(&self, target: &ObjectRef, object: &Object) -> String {
        if let Some(addon) = self.addon_by_object_name(target) {
            return addon.name.clone();
        }
        let is_named = |addon: &&Addon| addon.is_named_in_labels(object);
        match self.addons.iter().find(is_named) {
            Some(addon) => addon.name.clone(),
            None => naming_labels(object)
                .next()
                .unwrap_or_else(|| UNKNOWN.to_owned()),
        }
    }

    pub fn find_settings(&self, target: &ObjectRef) -> Option<&Settings> {
        let addon = self.addon_by_object_name(target)?;
        addon
            .settings
            .iter()
            .find(|settings| settings.apply_to(target))
    }
}
