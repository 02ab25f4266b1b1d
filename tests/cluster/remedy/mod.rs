//! What `fix` and `scan` advise, run with the real AWS CLI against a stand-in for EKS whose add-ons
//! are applied to a real API server.

mod adoption;
pub mod definitions;
mod discarding;
mod explaining;
mod fleet;
mod predictions;
mod random_edits;
mod random_upgrades;
mod safe_values;
mod updates;
mod versions;

use serde_json::Value;

use crate::lab::*;
use crate::story::{Story, play};

/// A cluster, and the EKS that it is in.
struct Stage {
    lab: Lab,
    eks: Eks,
}

const WITH_AWS: &str = "--aws --cluster lab";

fn play_all(stories: &[Story<Stage>]) {
    let lab = Lab::start();
    let stage = Stage {
        eks: Eks::start_on(&lab),
        lab,
    };
    play(stories, |story| {
        stage.lab.wipe();
        stage.eks.state().addons.by_name.clear();
        stage.eks.state().upgraded_to = None;
        for kind in ["daemonsets", "deployments"] {
            stage
                .lab
                .remove(&format!("/apis/apps/v1/namespaces/platform/{kind}"));
        }
        stage
            .lab
            .remove("/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy");
        for namespace in ["kube-system", "platform"] {
            stage
                .lab
                .remove(&format!("/api/v1/namespaces/{namespace}/serviceaccounts"));
        }
        story(&stage);
    });
}

impl Stage {
    fn sh(&self, script: &str) -> Outcome {
        self.eks.sh(&self.lab, script)
    }

    fn kubectl(&self, arguments: &str) {
        self.lab.kubectl(ADMIN, arguments).succeeded();
    }

    fn install(&self, name: &str, addon: ManagedAddon) {
        self.eks.state().addons.install(name, addon);
    }

    fn install_cni(&self) {
        self.install("vpc-cni", cni_with_a_role());
    }

    fn addon(&self, name: &str) -> ManagedAddon {
        self.eks.state().addons.by_name[name].clone()
    }

    /// An update with NONE, as Terraform would make it. Gives the message if it fails.
    fn update(&self, name: &str, flags: &str) -> Option<String> {
        let role = self.addon(name).role;
        let role = role.map_or(String::new(), |role| {
            format!("--service-account-role-arn {role}")
        });
        self.sh(&format!(
            "aws eks update-addon --cluster-name lab --addon-name {name} {role} {flags}"
        ))
        .succeeded();
        self.addon(name).conflict
    }

    /// Runs what `fix NAME FLAGS` prints for the AWS CLI, which must go through. Gives its outcome.
    #[track_caller]
    fn run_fix(&self, name: &str, flags: &str) -> Outcome {
        let fix = self
            .sh(&format!("fieldguard fix {name} {flags} --format aws-cli"))
            .succeeded();
        self.sh(&fix.body).succeeded();
        assert_eq!(self.addon(name).conflict, None, "{}", fix.body);
        fix
    }

    fn run_patches_in(&self, advice: &str) {
        let patches: Vec<_> = advice
            .lines()
            .filter(|line| line.starts_with("kubectl patch"))
            .collect();
        assert!(!patches.is_empty(), "{advice}");
        self.sh(&patches.join("\n")).succeeded();
    }

    /// A field of a live object, by its JSON path.
    fn live(&self, object: &str, path: &str) -> String {
        let get = format!("get {object} -o jsonpath='{{{path}}}'");
        self.lab.kubectl(ADMIN, &get).succeeded().body
    }

    fn variable(&self, name: &str) -> String {
        let path = format!(r#".spec.template.spec.containers[0].env[?(@.name=="{name}")].value"#);
        self.live("ds/aws-node", &path)
    }

    fn role_of_pods(&self, account: &str) -> String {
        self.live(
            &format!("sa/{account}"),
            r".metadata.annotations.eks\.amazonaws\.com/role-arn",
        )
    }

    /// Puts these objects in the place of EKS's, as kubectl installs them.
    fn self_manage(&self, objects: Vec<Value>) {
        for object in &objects {
            self.lab.remove(&url_of(object));
        }
        let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": objects});
        self.lab.file("own.json", &list.to_string());
        self.sh("kubectl apply -f own.json").succeeded();
    }
}

/// The first line that `fix` says.
fn first_remark(fix: &Outcome) -> &str {
    fix.message.lines().next().unwrap_or_default()
}
