//! Real plans: modules, changes of address, and what is unknown or sensitive in them.

use serde_json::{Value, json};

use crate::configuration::Configuration;
use crate::edits::*;
use crate::lab::*;
use crate::story::{play_on, stories};

const CHECK: &str = "fieldguard check plan.json";

#[test]
fn plans_are_read_as_their_providers_mean_them() {
    let stories = stories![
        the_printed_moved_block_leaves_nothing_to_change,
        a_resource_in_a_module_is_named_by_its_whole_address,
        an_unknown_counts_only_where_the_verdict_depends_on_it,
        no_format_shows_a_sensitive_value,
        what_terraform_prints_besides_gets_the_right_command,
    ];
    play_on(&Lab::start(), stories);
}

fn roles_resource(entries: &[Value]) -> Value {
    let manifest = map_roles(entries);
    json!({"force": true, "metadata": manifest["metadata"], "data": manifest["data"]})
}

fn env_resource(name: &str, value: &str) -> Value {
    json!({"kubernetes_env": {"this": {
        "api_version": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "aws-node", "namespace": "kube-system"},
        "container": "aws-node",
        "force": true,
        "env": [{"name": name, "value": value}],
    }}})
}

fn the_printed_moved_block_leaves_nothing_to_change(lab: &Lab) {
    eks_writes_roles(lab, &[node("nodes")]).succeeded();
    let configuration = Configuration::new(lab);
    let repeated = |argument: &str, times: Value| {
        let mut resource = roles_resource(&[node("nodes"), admin_role()]);
        resource[argument] = times;
        json!({"kubernetes_config_map_v1_data": {"auth": resource}})
    };
    configuration.apply(repeated("count", json!(1))).succeeded();
    configuration.declare(repeated("for_each", json!({"a \"b\"": 1})));
    configuration.plan("").succeeded();

    let said = configuration
        .sh(CHECK)
        .prints(1, &["[aws-auth-lockout]", "`moved` block"])
        .body;
    let block = said
        .lines()
        .skip_while(|line| line.trim() != "moved {")
        .take(4);
    configuration.write("moved.tf", &block.collect::<Vec<_>>().join("\n"));
    configuration
        .plan("")
        .prints(0, &["0 to add, 0 to change, 0 to destroy"]);
    configuration.sh(CHECK).prints(0, &["Nothing guarded"]);
}

fn a_resource_in_a_module_is_named_by_its_whole_address(lab: &Lab) {
    let configuration = Configuration::new(lab);
    configuration.declare(json!({"terraform_data": {"other": {}}}));
    let module = json!({"resource": env_resource("ENABLE_POD_ENI", "true")});
    configuration.write("cni/main.tf.json", &module.to_string());
    configuration.write(
        "calls.tf",
        "module \"cni\" {\n source = \"./cni\"\n count = 1\n}\n",
    );
    configuration.sh("tofu get").succeeded();
    configuration.plan("").succeeded();
    configuration.sh("fieldguard check < plan.json").prints(
        1,
        &[
            "module.cni[0].kubernetes_env.this",
            &format!("[owned-field] {POD_ENI}"),
        ],
    );
    configuration
        .sh(&format!("{CHECK} --skip module.cni"))
        .prints(0, &["Left out by --skip: module.cni[0]"]);
}

fn an_unknown_counts_only_where_the_verdict_depends_on_it(lab: &Lab) {
    const LATER: &str = "${terraform_data.later.output}";
    eks_writes_roles(lab, &[node("nodes")]).succeeded();
    let labels = |target: Value| {
        let mut resource = json!({"api_version": "v1", "kind": "ConfigMap", "labels": {"team": LATER}, "force": true});
        resource["metadata"] = target;
        json!({"kubernetes_labels": {"this": resource}})
    };
    let config_map = |name: &str, namespace: &str| {
        let metadata = json!({"name": name, "namespace": namespace});
        json!({"kubernetes_config_map": {"this": {"metadata": metadata, "data": {"a": LATER}}}})
    };
    let mut roles = roles_resource(&[]);
    roles["data"]["mapRoles"] = json!(LATER);
    let mut corefile = addon("ConfigMap");
    corefile["data"]["Corefile"] = json!(LATER);

    for (mut resources, status, says) in [
        (
            env_resource("ENABLE_POD_ENI", LATER),
            2,
            "after apply: env.0.value",
        ),
        (env_resource(LATER, "1"), 2, "after apply: env.0.name"),
        (env_resource("MINE", LATER), 0, "1 would succeed"),
        (
            json!({"kubernetes_config_map_v1_data": {"this": roles}}),
            2,
            "after apply: data",
        ),
        (
            labels(json!({"name": "aws-auth", "namespace": "kube-system"})),
            0,
            "1 would succeed",
        ),
        (
            labels(json!({"name": LATER, "namespace": "kube-system"})),
            2,
            "metadata.0.name",
        ),
        (config_map("mine", LATER), 0, "Nothing guarded"),
        (config_map(LATER, "default"), 0, "Nothing guarded"),
        (
            json!({"kubernetes_manifest": {"this": {"manifest": corefile}}}),
            2,
            "manifest.data.Corefile",
        ),
        (
            json!({"kubectl_manifest": {"this": {"yaml_body": LATER}}}),
            2,
            "after apply: yaml_body",
        ),
    ] {
        resources["terraform_data"] = json!({"later": {"input": "x"}});
        let configuration = Configuration::new(lab);
        configuration.declare(resources);
        configuration.plan("").succeeded();
        configuration.sh(CHECK).prints(status, &[says]);
    }
}

fn no_format_shows_a_sensitive_value(lab: &Lab) {
    const SECRET: &str = "hush";
    let sensitive = |text: &str| format!("${{sensitive({})}}", json!(text));
    let configuration = Configuration::new(lab);
    let roles = |entries: &[Value], more: &str| {
        let mut resource = roles_resource(entries);
        let text = format!("{}{more}", resource["data"]["mapRoles"].as_str().unwrap());
        resource["data"]["mapRoles"] = json!(sensitive(&text));
        json!({"kubernetes_config_map_v1_data": {"this": resource}})
    };
    eks_writes_roles(lab, &[node("nodes")]).succeeded();
    configuration
        .apply(roles(&[node(SECRET), admin_role()], ""))
        .succeeded();
    let mut corefile = addon("ConfigMap");
    corefile["data"]["Corefile"] = json!(format!("a\n{SECRET}\n"));
    let manifest = json!({"yaml_body": corefile.to_string()});

    for (resources, rule) in [
        (roles(&[admin_role()], ""), "aws-auth-lockout"),
        (
            roles(&[node(SECRET), admin_role()], "\t- rolearn: hush\n"),
            "aws-auth-invalid",
        ),
        (
            env_resource("AWS_VPC_K8S_CNI_VETHPREFIX", &sensitive(SECRET)),
            "owned-field",
        ),
        (
            json!({"kubectl_manifest": {"this": manifest}}),
            "owned-field",
        ),
    ] {
        configuration.declare(resources);
        configuration.plan("").succeeded();
        for format in ["text", "json", "sarif", "markdown"] {
            let checked = configuration
                .sh(&format!("{CHECK} -o {format}"))
                .prints(1, &[rule]);
            assert!(
                !(checked.body.clone() + &checked.message).contains(SECRET),
                "{rule} as {format}: {}",
                checked.body
            );
        }
    }
}

fn what_terraform_prints_besides_gets_the_right_command(lab: &Lab) {
    let configuration = Configuration::new(lab);
    configuration.apply(env_resource("MINE", "1")).succeeded();
    configuration.declare(env_resource("MINE", "2"));
    configuration.plan("").succeeded();
    for (script, says) in [
        (
            "fieldguard check plan",
            "a binary plan; pass the output of `terraform show -json plan`",
        ),
        (
            "tofu show -no-color plan | fieldguard check",
            "a plan as text",
        ),
        (
            "tofu plan -json | fieldguard check",
            "the log of `plan -json`",
        ),
        ("tofu show -json | fieldguard check", "a state"),
        ("fieldguard check terraform.tfstate", "a state"),
        (
            "head -c 900 plan.json | fieldguard check",
            "EOF while parsing",
        ),
    ] {
        configuration.sh(script).prints(2, &[says]);
    }
}
