//! The fix for a failed add-on update, and the way out of UPDATE_ROLLBACK_FAILED.

use std::collections::{BTreeMap, BTreeSet};

use super::{Lines, Paint};
use crate::addons::Offer;
use crate::addons::{self, configuration_values};
use crate::engine::scan::StoredObject;
use crate::engine::scan::explain::Conflict;
use crate::model::fieldpath::Cursor;
use crate::render::quote::shell_word;

pub fn render(conflicts: &[Conflict], objects: &[StoredObject], paint: Paint) -> String {
    let mut by_addon: BTreeMap<&str, Vec<&Conflict>> = BTreeMap::new();
    for conflict in conflicts {
        by_addon
            .entry(
                addons::catalogue()
                    .addon_with(&conflict.object)
                    .map_or("ADDON", |addon| &addon.name),
            )
            .or_default()
            .push(conflict);
    }
    let mut out = Lines::default();
    for (addon, conflicts) in by_addon {
        out.add_painted(paint.bold(if addon == "ADDON" {
            "An add-on that is not in the catalogue"
        } else {
            addon
        }));
        let mut offers: Vec<Offer> = Vec::new();
        let mut has_keyless = false;
        for Conflict { object, path } in &conflicts {
            out.add_painted(paint.red(&format!(
                "{} - {path}",
                crate::render::names::as_eks_prints(&object)
            )));
            let settings = addons::catalogue().settings_of(object);
            let keys: BTreeSet<String> = settings
                .iter()
                .flat_map(|it| it.covering(path))
                .map(|it| it.key.to_string())
                .collect();
            has_keyless |= keys.is_empty();
            out.add(match keys.is_empty() {
                true if addon == "ADDON" => "    Look for a key with `aws eks describe-addon-configuration`.".to_owned(),
                true => "    No configuration key: keep it with PRESERVE and a policy ignore, give it up, or self-manage the add-on.".to_owned(),
                false => format!("    Configuration key: {}", keys.into_iter().collect::<Vec<_>>().join(", ")),
            });
            if let Some((settings, stored)) = settings
                .zip(objects.iter().find(|it| it.target == *object))
                .filter(|_| !crate::model::secret::is_secret_path(path))
            {
                offers.extend(
                    stored
                        .with_object(|it| {
                            let mut cursor = Cursor::new(it.json);
                            Ok(settings
                                .offers_for(
                                    addons::EditedField {
                                        path,
                                        before: None,
                                        after: cursor.at(path).value(),
                                    },
                                    &mut cursor,
                                )
                                .offers)
                        })
                        .unwrap_or_default(),
                );
            }
        }
        if !offers.is_empty() {
            out.add(format!(
                "Merge into the current configurationValues: {}",
                configuration_values(&offers)
            ));
        }
        out.add("");
        add_steps(&mut out, addon, &conflicts, has_keyless);
    }
    out.0
}

fn add_steps(out: &mut Lines, addon: &str, conflicts: &[&Conflict], has_keyless: bool) {
    let objects: BTreeSet<String> = conflicts
        .iter()
        .map(|it| format!("{}/{}", it.object.kind.to_lowercase(), it.object.name))
        .collect();
    let objects: Vec<_> = objects.iter().map(|object| shell_word(object)).collect();
    let target = format!("--cluster-name \"$CLUSTER_NAME\" --addon-name {addon}");
    let keyless = if has_keyless {
        "\n   This loses the edits that have no key. To keep those, use PRESERVE here and in step 5."
    } else {
        ""
    };
    let steps = format!(
        "In this order, no edit is lost:
1. Save the edits and the current values, before anything else:
     kubectl get {objects} -n kube-system --show-managed-fields -o yaml > before.yaml
     aws eks describe-addon {target} > current.json
2. Turn the edits into values, merged with the current ones, since EKS replaces them whole:
     fieldguard fix {addon} -f before.yaml --current current.json > values.json
3. Update the add-on once, with those values:
     aws eks update-addon {target} --configuration-values file://values.json --resolve-conflicts OVERWRITE{keyless}
4. If a stack is in UPDATE_ROLLBACK_FAILED, free it. Skip the add-on, or the rollback puts the old values back:
     aws cloudformation continue-update-rollback --stack-name \"$STACK\" --resources-to-skip \"$ADDON_LOGICAL_ID\"
5. Put the same values in your template or Terraform (`fix --format` prints them so), and only then deploy again.
6. Run `fieldguard fix {addon}` once more, and apply the patch that it prints to drop the editors' stale claims.
",
        objects = objects.join(" ")
    );
    steps.split('\n').for_each(|line| out.add(line));
}
