//! OpenTofu with the real kubernetes, kubectl and Helm providers.

use serde_json::{Value, json};

use crate::lab::*;

const PROVIDERS: [(&str, &str); 3] = [
    ("helm", "hashicorp/helm"),
    ("kubernetes", "hashicorp/kubernetes"),
    ("kubectl", "alekc/kubectl"),
];

/// A Terraform configuration with a state of its own, which goes when it is dropped.
pub struct Configuration<'a> {
    lab: &'a Lab,
    folder: tempfile::TempDir,
}

impl<'a> Configuration<'a> {
    pub fn new(lab: &'a Lab) -> Self {
        let folder = tempfile::tempdir_in(lab.folder()).unwrap();
        Self { lab, folder }
    }

    pub fn write(&self, name: &str, content: &str) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// Makes these its resources.
    pub fn declare(&self, resources: Value) {
        let mut source = json!({"resource": resources});
        for (name, address) in PROVIDERS {
            source["terraform"]["required_providers"][name] = json!({"source": address});
            source["provider"][name] = json!({"config_path": self.lab.kubeconfig()});
        }
        source["provider"]["helm"] =
            json!({"kubernetes": source["provider"]["helm"], "experiments": {"manifest": true}});
        self.write("main.tf.json", &source.to_string());
    }

    pub fn apply(&self, resources: Value) -> Outcome {
        self.declare(resources);
        self.tofu("apply -auto-approve -no-color")
    }

    pub fn destroy(&self) -> Outcome {
        self.tofu("destroy -auto-approve -no-color")
    }

    /// Saves a plan as `plan`, and as `plan.json` what `show -json` prints of it.
    pub fn plan(&self, flags: &str) -> Outcome {
        self.sh(&format!(
            "tofu plan -no-color -out plan {flags} && tofu show -json plan > plan.json"
        ))
    }

    pub fn tofu(&self, arguments: &str) -> Outcome {
        self.sh(&format!("tofu {arguments}"))
    }

    /// Runs a script in its folder.
    pub fn sh(&self, script: &str) -> Outcome {
        let providers = tool("providers");
        let overrides = PROVIDERS.map(|(_, address)| format!("{address:?} = {providers:?}\n"));
        let settings = format!(
            "provider_installation {{\ndev_overrides {{\n{}}}\n}}\n",
            overrides.concat()
        );
        let settings_file = self.lab.file("tofu.rc", &settings);
        let folder = self.folder.path().display();
        self.lab.sh(&format!(
            "cd {folder} && export TF_CLI_CONFIG_FILE={settings_file} && {script}"
        ))
    }
}
