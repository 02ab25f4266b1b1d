//! A cluster in memory: its objects, its clock, and the guard's ledger once one is started.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::product::{Answer, Product};
use super::steps::{Action, Step, addon_objects, eks_applies};
use crate::engine::loss::Loss;

/// The add-ons are applied at this time. Each step after that takes a minute.
const START: &str = "2030-01-01T00:00:00Z";

/// The state that some steps have led to.
pub struct Scene {
    pub product: Product,
    pub now: Timestamp,
    objects: BTreeMap<String, Value>,
}

fn identity(object: &Value) -> String {
    let metadata = &object["metadata"];
    format!(
        "{} {} {}",
        object["kind"], metadata["namespace"], metadata["name"]
    )
}

impl Scene {
    /// The add-ons as EKS applied them, and then `steps`, none of which is judged.
    pub fn after(policy: &str, steps: &[Step]) -> Self {
        Self::new(policy, &addon_objects(), steps)
    }

    pub fn without_addons(policy: &str, steps: &[Step]) -> Self {
        Self::new(policy, &[], steps)
    }

    fn new(policy: &str, addon_objects: &[Value], steps: &[Step]) -> Self {
        let mut scene = Self {
            product: Product::new(policy),
            now: START.parse().unwrap(),
            objects: BTreeMap::new(),
        };
        for object in addon_objects {
            scene.write(&eks_applies(object));
        }
        for step in steps {
            scene.tick();
            scene.write(step);
        }
        scene.tick();
        scene
    }

    pub fn tick(&mut self) {
        self.now += SignedDuration::from_mins(1);
    }

    /// Makes a write, unjudged. Returns what the guard saw lost.
    pub fn write(&mut self, step: &Step) -> Vec<Loss> {
        if matches!(step.action, Action::GuardStarts) {
            self.product.start_watching();
            for object in self.objects() {
                self.product.see(&object, self.now);
            }
            return Vec::new();
        }
        let before = self.objects.remove(&identity(&step.object));
        let Some(after) = step.result(before.as_ref(), self.now) else {
            return self.product.see_deleted(&before.unwrap(), self.now);
        };
        self.objects.insert(identity(&step.object), after.clone());
        if step.is_seen {
            self.product.see(&after, self.now)
        } else {
            Vec::new()
        }
    }

    pub fn objects(&self) -> Vec<Value> {
        self.objects.values().cloned().collect()
    }

    /// Sends the guard the review that the API server would send for `step`.
    pub fn attempt(&self, step: &Step) -> Answer {
        let old = self.objects.get(&identity(&step.object));
        let new = step.result(old, self.now);
        let operation = match (&old, &new) {
            (None, _) => "CREATE",
            (_, None) => "DELETE",
            _ => "UPDATE",
        };
        let api_version = step.object["apiVersion"].as_str().unwrap();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let mut request = json!({
            "uid": "review",
            "kind": {"group": group, "version": version, "kind": step.object["kind"]},
            "operation": operation,
            "userInfo": step.user,
            "oldObject": old,
            "object": new,
        });
        if step.names_manager {
            request["options"] = json!({"fieldManager": step.manager});
        }
        if matches!(step.action, Action::Scale(_)) {
            into_scale(&mut request);
        }
        let review = json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": request,
        });
        self.product.answer(&review, self.now)
    }
}

/// A `Scale` has no `managedFields`, and leaves a zero out.
fn into_scale(request: &mut Value) {
    request["kind"] = json!({"group": "autoscaling", "version": "v1", "kind": "Scale"});
    request["resource"] = json!({"group": "apps", "resource": "deployments"});
    request["subResource"] = json!("scale");
    for side in ["oldObject", "object"] {
        let object = &mut request[side];
        let replicas = object["spec"]["replicas"].take();
        object["spec"] = if replicas == 0 {
            json!({})
        } else {
            json!({"replicas": replicas})
        };
        object["metadata"]
            .as_object_mut()
            .unwrap()
            .remove("managedFields");
    }
}
