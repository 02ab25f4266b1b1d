//! The update that `fix` prints keeps all that the add-on had, or says first what it loses.

use serde_json::json;

use super::*;
use crate::story::stories;

const IMAGE: &str = ".spec.template.spec.containers[0].image";
const SET_IMAGE: &str = "set image ds/aws-node aws-node=mine:1";
/// It changes a field that EKS sets, and that has no key.
const EDIT_WITHOUT_KEY: &str = "set env ds/aws-node -c aws-node ENABLE_IPv4=false";

#[test]
fn printed_updates_do_no_harm() {
    play_all(stories![
        the_incident_ends_with_the_edit_the_role_and_a_clean_next_update,
        a_description_in_a_file_keeps_the_role,
        with_no_description_the_role_is_the_service_accounts,
        a_role_that_was_changed_by_hand_is_the_one_kept,
        pod_identity_outlives_the_update,
        an_image_is_said_to_be_lost_and_is_never_pinned,
        an_image_is_handed_back_before_another_edit_is_preserved,
        a_conflict_that_eks_has_named_is_no_longer_in_doubt,
        a_key_that_the_version_lacks_is_not_offered_until_a_version_has_it,
        an_addon_that_the_catalogue_lacks_gets_inferred_keys,
    ]);
}

fn the_incident_ends_with_the_edit_the_role_and_a_clean_next_update(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(SET_POD_ENI);
    assert!(stage.update("vpc-cni", "").unwrap().contains(POD_ENI));

    let fix = stage.run_fix("vpc-cni", WITH_AWS);
    assert!(
        fix.body.contains("NONE") && !fix.message.contains("LOST"),
        "{fix:?}"
    );
    let addon = stage.addon("vpc-cni");
    assert_eq!(
        addon.parsed_values(),
        json!({"env": {"ENABLE_POD_ENI": "true", "WARM_IP_TARGET": "5"}})
    );
    assert_eq!(addon.role.as_deref(), Some(CNI_ROLE));
    assert_eq!(stage.role_of_pods("aws-node"), CNI_ROLE);
    assert_eq!(stage.variable("ENABLE_POD_ENI"), "true");

    stage.run_patches_in(
        &stage
            .sh(&format!("fieldguard fix vpc-cni {WITH_AWS}"))
            .message,
    );
    assert_eq!(stage.update("vpc-cni", "--configuration-values '{}'"), None);
    assert_eq!(stage.variable("ENABLE_POD_ENI"), "false");
}

fn a_description_in_a_file_keeps_the_role(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(SET_POD_ENI);
    let describe = "aws eks describe-addon --cluster-name lab --addon-name vpc-cni";
    stage
        .sh(&format!("{describe} --output yaml > current"))
        .succeeded();
    stage.run_fix("vpc-cni", "--current current");
    assert_eq!(stage.addon("vpc-cni").role.as_deref(), Some(CNI_ROLE));
    assert_eq!(stage.variable("WARM_IP_TARGET"), "5");
}

fn with_no_description_the_role_is_the_service_accounts(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(SET_POD_ENI);
    let fix = stage.run_fix("vpc-cni", "--cluster lab");
    assert!(first_remark(&fix).contains("LOST: these values would replace all"));
    assert_eq!(stage.role_of_pods("aws-node"), CNI_ROLE);
}

fn a_role_that_was_changed_by_hand_is_the_one_kept(stage: &Stage) {
    stage.install_cni();
    let other = arn("role/other");
    stage.kubectl(&format!(
        "annotate --overwrite sa/aws-node eks.amazonaws.com/role-arn={other}"
    ));
    assert!(stage.update("vpc-cni", "").unwrap().contains("role-arn"));
    stage
        .run_fix("vpc-cni", WITH_AWS)
        .prints(0, &["NONE", "was changed to"]);
    assert_eq!(stage.role_of_pods("aws-node"), other);
    assert_eq!(stage.addon("vpc-cni").role, Some(other));
}

fn pod_identity_outlives_the_update(stage: &Stage) {
    let addon = ManagedAddon {
        pod_identities: [("aws-node".to_owned(), CNI_ROLE.to_owned())].into(),
        ..cni_addon()
    };
    stage.install("vpc-cni", addon.clone());
    stage.kubectl(SET_POD_ENI);
    stage.run_fix("vpc-cni", WITH_AWS);
    assert_eq!(stage.addon("vpc-cni").pod_identities, addon.pod_identities);
    assert_eq!(stage.addon("vpc-cni").role, None);
}

fn an_image_is_said_to_be_lost_and_is_never_pinned(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(SET_POD_ENI);
    stage.kubectl(SET_IMAGE);
    let fix = stage.run_fix("vpc-cni", WITH_AWS);
    let first = first_remark(&fix);
    assert!(
        first.contains(r#"WILL BE LOST: the image "mine:1""#) && first.contains("--addon-version")
    );
    assert_eq!(stage.live("ds/aws-node", IMAGE), "cni:1");
    assert_eq!(stage.variable("ENABLE_POD_ENI"), "true");
    assert_eq!(stage.update("vpc-cni", ""), None);
}

fn an_image_is_handed_back_before_another_edit_is_preserved(stage: &Stage) {
    stage.install_cni();
    stage.kubectl(EDIT_WITHOUT_KEY);
    stage.kubectl(SET_IMAGE);
    stage
        .sh(&format!("fieldguard fix vpc-cni {WITH_AWS} -o terraform"))
        .prints(
            0,
            &["DO THIS FIRST: PRESERVE would also pin", "\nkubectl patch"],
        );
    stage
        .run_fix("vpc-cni", WITH_AWS)
        .prints(0, &["PRESERVE", "would also pin"]);
    assert_eq!(stage.variable("ENABLE_IPv4"), "false");
    let conflicts = stage.update("vpc-cni", "").unwrap();
    assert!(
        conflicts.contains("ENABLE_IPv4") && !conflicts.contains(".image"),
        "{conflicts}"
    );
}

fn a_conflict_that_eks_has_named_is_no_longer_in_doubt(stage: &Stage) {
    stage.install_cni();
    let grace = r#"{"spec":{"template":{"spec":{"terminationGracePeriodSeconds":99}}}}"#;
    stage.kubectl(&format!("patch ds/aws-node -p '{grace}'"));
    let fix = format!("fieldguard fix vpc-cni {WITH_AWS} --format aws-cli");
    stage
        .sh(&fix)
        .prints(0, &["NONE", "EKS may not set the field"]);
    stage.update("vpc-cni", "").unwrap();
    stage
        .run_fix("vpc-cni", WITH_AWS)
        .prints(0, &["--resolve-conflicts PRESERVE"]);
    assert_eq!(
        stage.live(
            "ds/aws-node",
            ".spec.template.spec.terminationGracePeriodSeconds"
        ),
        "99"
    );
}

fn a_key_that_the_version_lacks_is_not_offered_until_a_version_has_it(stage: &Stage) {
    let mut addon = cni_addon();
    addon.offer("v2.0.0", &["1.34"]).tag = None;
    let older = &mut addon.versions.get_mut(&addon.version).unwrap().schema;
    older["properties"]["env"] =
        json!({"properties": {"WARM_IP_TARGET": {}}, "additionalProperties": false});
    stage.install("vpc-cni", addon);
    stage.kubectl(SET_POD_ENI);

    let lacking = "lacks the key `env.ENABLE_POD_ENI`";
    let scan = stage
        .sh(&format!("fieldguard scan {WITH_AWS}"))
        .prints(1, &[lacking]);
    assert!(!scan.body.contains("configurationValues:"), "{}", scan.body);
    stage
        .run_fix("vpc-cni", WITH_AWS)
        .prints(0, &[lacking, "PRESERVE"]);
    assert_eq!(stage.addon("vpc-cni").parsed_values(), json!({}));

    stage.run_fix("vpc-cni", &format!("{WITH_AWS} --addon-version v2.0.0"));
    let addon = stage.addon("vpc-cni");
    assert_eq!(
        addon.parsed_values(),
        json!({"env": {"ENABLE_POD_ENI": "true"}})
    );
    assert_eq!(addon.version, "v2.0.0");
}

fn an_addon_that_the_catalogue_lacks_gets_inferred_keys(stage: &Stage) {
    let name = "acme_acme-agent";
    let role = Some(arn("role/acme"));
    stage.install(
        name,
        ManagedAddon {
            role: role.clone(),
            ..unknown_addon()
        },
    );
    stage.kubectl("-n platform set resources deploy/acme-agent --limits memory=2Gi");
    let tolerations = json!([{"key": "a", "operator": "Exists"}]);
    let patch = json!({"spec": {"template": {"spec": {"tolerations": tolerations}}}});
    stage.kubectl(&format!(
        "-n platform patch ds/acme-agent-node -p '{patch}'"
    ));
    let values =
        json!({"resources": {"limits": {"memory": "2Gi"}}, "node": {"tolerations": tolerations}});

    let scan = stage
        .sh(&format!("fieldguard scan {WITH_AWS} -o json"))
        .json();
    let scanned = &scan["clusters"][0]["addons"][0];
    assert_eq!(
        *scanned,
        json!({"name": name, "isLabel": false, "keysAreInferred": true, "configurationValues": values})
    );
    let save = format!(
        "aws eks describe-addon-configuration --addon-name {name} --addon-version v1.2.3-eksbuild.1 > schema"
    );
    let offline = stage.sh(&format!("{save}\nfieldguard fix {name} --schema schema"));
    assert_eq!(offline.succeeded().json(), values);

    stage
        .run_fix(name, WITH_AWS)
        .prints(0, &["`node.tolerations` is inferred"]);
    assert_eq!(stage.addon(name).parsed_values(), values);
    assert_eq!(stage.addon(name).role, role);
    assert_eq!(stage.update(name, ""), None);
}
