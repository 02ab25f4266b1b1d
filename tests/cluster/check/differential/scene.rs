//! Random clusters for a change to meet, and random contents for it.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::edits::*;
use crate::lab::*;

/// Fresh add-ons with some old edits, and an aws-auth with a history.
pub fn set(lab: &Lab, rng: &mut Rng) {
    lab.reset();
    lab.wait_for_guards();
    if rng.bool() {
        set_mtu(lab, SCENERY, "1500").succeeded();
    }
    if rng.u8(..4) == 0 {
        strip_managed_fields(lab, SCENERY, "cm kube-proxy-config").succeeded();
    }
    if rng.u8(..3) == 0 {
        let target = rng
            .choice(["ds/aws-node", "deploy/coredns", "svc/kube-dns"])
            .unwrap();
        let until = Timestamp::now() + SignedDuration::from_hours(1);
        let unlock =
            format!("fieldguard.dev/unlock-until={until:.0} fieldguard.dev/unlock-reason=test");
        lab.kubectl(SCENERY, &format!("annotate {target} {unlock}"))
            .succeeded();
    }

    let mut roles = vec![node("nodes"), admin_role(), node("migrated")];
    match rng.u8(..4) {
        0 => return lab.wait_for_guards(),
        1 => eks_writes_roles(lab, &roles).succeeded(),
        _ => lab
            .apply(&map_roles(&roles), "Terraform", SCENERY)
            .succeeded(),
    };
    if rng.bool() {
        lab.wait_for_guards();
        roles.push(node("batch"));
        eks_writes_roles(lab, &roles).succeeded();
    }
    lab.wait_for_guards();
}

/// The `data` of an aws-auth that mostly keeps what is there, and now and then has a slip.
pub fn aws_auth_data(rng: &mut Rng) -> Value {
    let mut roles = vec![
        node("nodes"),
        admin_role(),
        node("migrated"),
        node("batch"),
        dev_role(),
    ];
    roles.retain(|_| rng.u8(..5) > 0);
    let mut data = json!({});
    if rng.u8(..6) > 0 {
        data["mapRoles"] = json!(roles);
    }
    if rng.u8(..3) == 0 {
        data["mapUsers"] = json!([person(rng.choice(["ann", "bob"]).unwrap())]);
    }
    let mut data = aws_auth(data)["data"].take();
    if rng.u8(..8) == 0 {
        data["mapUsers"] = json!("- userarn: x\n\tusername: y\n");
    }
    data
}

/// Spells some values another way, which the API server stores the same.
pub fn respell(value: &mut Value, rng: &mut Rng) {
    let Some(fields) = value.as_object_mut() else {
        return value
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(|item| respell(item, rng));
    };
    if fields.get("cpu").is_some_and(|cpu| cpu == "100m") && rng.bool() {
        fields["cpu"] = json!(0.1);
    }
    if fields.contains_key("fieldPath") && rng.bool() {
        fields.remove("apiVersion");
    }
    if fields.contains_key("mountPath") && rng.u8(..8) == 0 {
        fields.entry("readOnly").or_insert(json!(false));
    }
    if fields.contains_key("labels") && rng.u8(..4) == 0 {
        fields.entry("annotations").or_insert(Value::Null);
    }
    fields.values_mut().for_each(|field| respell(field, rng));
}

/// One of the add-ons' manifests, or of aws-auth, with a few random edits or none.
pub fn manifest(rng: &mut Rng) -> Value {
    if rng.u8(..4) == 0 {
        return aws_auth(aws_auth_data(rng));
    }
    let mut manifest = rng.choice(addons()).unwrap();
    for _ in 0..rng.u8(..3) {
        crate::differential::random_edit::edit_at_random(&mut manifest, rng);
    }
    if let Some(replicas) = manifest
        .pointer_mut("/spec/replicas")
        .filter(|_| rng.u8(..3) == 0)
    {
        *replicas = json!(rng.u8(..4));
    }
    if rng.u8(..3) == 0 {
        respell(&mut manifest, rng);
    }
    manifest
}
