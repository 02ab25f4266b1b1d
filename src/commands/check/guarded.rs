//! The guarded objects, and which of them a resource could reach that does not name its objects.

use std::collections::HashMap;

use super::outcome::{CheckedChange, UnknownReason, Verb};
use super::planned::{
    Intent, OpaqueResource, PlannedPrune, PlannedWrite, PossibleTargets, Precondition, PruneMark,
    could_be,
};
use super::sensitive::Secrets;
use crate::commands::coverage::is_owned;
use crate::engine::Context;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{HelmRelease, Object, ObjectRef, StoredObject};
use crate::k8s::server::HELM;
use crate::text::unknown;

const CDK_PRUNE_LABEL: &str = "aws.cdk.eks/prune-";

/// The objects that were guarded before any change, and aws-auth.
pub(super) struct GuardedObjects {
    all: Vec<ObjectRef>,
    /// Those of them that a tool has marked as its own, and whether it would delete each.
    by_mark: HashMap<PruneMark, Vec<(ObjectRef, bool)>>,
}

impl GuardedObjects {
    pub fn new(objects: &[StoredObject], context: Context) -> Self {
        let mut guarded = Self {
            all: vec![ObjectRef::aws_auth()],
            by_mark: HashMap::new(),
        };
        for stored in objects {
            if !stored.target.is_aws_auth() {
                if !is_owned(stored, context) {
                    continue;
                }
                guarded.all.push(stored.target.clone());
            }
            // An object that cannot be read has no marks, and is named by any write to it.
            let _ = stored.with_object(|object| {
                guarded.add_marks(&stored.target, object, context);
                Ok(())
            });
        }
        guarded
    }

    fn add_marks(&mut self, target: &ObjectRef, object: &Object, context: Context) {
        let labels = object
            .labels()
            .filter(|(key, _)| key.starts_with(CDK_PRUNE_LABEL));
        for (key, _) in labels {
            let marked = self
                .by_mark
                .entry(PruneMark::Label(key.into_owned()))
                .or_default();
            marked.push((target.clone(), true));
        }
        // If the policy makes Helm the only owner, a release's own writes are what it protects.
        let mut owners = context
            .policy
            .owners_for(target)
            .filter(|owner| owner.has_entry_in(object))
            .peekable();
        let is_only_helms = owners.peek().is_some()
            && owners
                .all(|owner| owner.has_manager(HELM) || owner.has_manager(super::HELM_PROVIDER));
        if let Some(release) = object.helm_release().filter(|_| !is_only_helms) {
            let is_kept = object
                .annotation("helm.sh/resource-policy")
                .is_some_and(|policy| policy == "keep");
            let marked = self.by_mark.entry(PruneMark::Release(release)).or_default();
            marked.push((target.clone(), !is_kept));
        }
    }

    pub fn could_include(&self, target: &ObjectRef) -> bool {
        self.all.iter().any(|object| could_be(target, object))
    }

    /// The deletes of guarded objects that a prune would send.
    pub fn list_deletes(&self, prune: &PlannedPrune) -> Vec<PlannedWrite> {
        let marked = self.by_mark.get(&prune.mark).into_iter().flatten();
        let is_kept = |object: &ObjectRef| prune.kept.iter().any(|kept| could_be(kept, object));
        let deleted = marked.filter(|(object, is_deletable)| *is_deletable && !is_kept(object));
        deleted
            .map(|(object, _)| PlannedWrite {
                declaration: prune.declaration.clone(),
                target: object.clone(),
                version: "v1".to_owned(),
                intent: Intent::Destroy,
                request: None,
                precondition: Precondition::None,
                secrets: Secrets::default(),
                auth_keys: Vec::new(),
            })
            .collect()
    }

    /// None if the resource cannot reach anything guarded.
    pub fn judge_opaque(&self, resource: &OpaqueResource) -> Option<CheckedChange> {
        let select = |is_reached: &dyn Fn(&ObjectRef) -> bool| -> Vec<ObjectRef> {
            self.all
                .iter()
                .filter(|object| is_reached(object))
                .cloned()
                .collect()
        };
        let reached = match &resource.targets {
            PossibleTargets::Anything => None,
            PossibleTargets::Objects(targets) => Some(select(&|object| {
                targets.iter().any(|target| could_be(target, object))
            })),
            PossibleTargets::CustomObject { name } => Some(select(&|object| {
                !Kind::is_built_in(&object.group, &object.kind)
                    && unknown::could_be(name, &object.name)
            })),
            PossibleTargets::Namespace(name) => Some(select(&|object| object.namespace == *name)),
            PossibleTargets::Release(release) => Some(self.list_in_release(release)),
        };
        if reached.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        let declaration = &resource.declaration;
        let subject = ObjectRef {
            group: String::new(),
            kind: declaration.resource_type.to_string(),
            namespace: String::new(),
            name: declaration.address.clone().unwrap_or_default(),
        };
        let reason = UnknownReason::Opaque(resource.cause.clone(), reached.unwrap_or_default());
        Some(CheckedChange::new(declaration, Verb::Change, &subject).with_unknown(reason))
    }

    fn list_in_release(&self, release: &HelmRelease) -> Vec<ObjectRef> {
        let may_be_it = |mark: &PruneMark| {
            matches!(mark, PruneMark::Release(live)
                if unknown::could_be(&release.name, &live.name) && unknown::could_be(&release.namespace, &live.namespace))
        };
        let marked = self.by_mark.iter().filter(|(mark, _)| may_be_it(mark));
        let mut objects: Vec<_> = marked
            .flat_map(|(_, objects)| objects)
            .map(|(object, _)| object.clone())
            .collect();
        objects.sort();
        objects
    }
}
