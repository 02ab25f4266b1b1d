//! `make demo`: real kubectl edits against a throwaway control plane, with the guard in front.

#[path = "../lab/mod.rs"]
mod lab;

use std::io::{IsTerminal, stdin, stdout};

use serde_json::json;

use lab::*;

fn main() {
    println!(
        "Starting etcd, kube-apiserver and a stand-in for the EKS API on loopback, with add-ons \
         and an aws-auth..."
    );
    let lab = Lab::start();
    let eks = Eks::start_on(&lab);
    eks.state().addons.install("vpc-cni", cni_with_a_role());
    let guard = set_the_scene(&lab);
    show_three_edits(&lab);
    show_terraform(&lab);
    show_an_unlock(&lab);
    show_a_scan(&lab);
    show_a_plan(&lab);
    show_a_fix(&lab, &eks);
    if stdin().is_terminal() && stdout().is_terminal() {
        invite_to_play(&lab, &eks, &guard);
        wait_for_enter_or_interrupt();
    }
}

/// An enforcing guard, and an aws-auth from Terraform to which EKS has added a node role.
fn set_the_scene(lab: &Lab) -> Guard {
    lab.sh("kubectl config set-context lab --namespace kube-system")
        .succeeded();
    lab.sh("kubectl config delete-context unreachable")
        .succeeded();
    let from_terraform = map_roles(&[node("nodes"), admin_role()]);
    lab.file("terraform.json", &from_terraform.to_string());
    lab.apply(&from_terraform, "Terraform", "ci").succeeded();

    let guard = lab.connected_guard("mode: enforce\n");
    // As the chart labels it, so that `doctor` and the manual's emergency stop find it.
    lab.sh("kubectl label validatingwebhookconfiguration lab app.kubernetes.io/name=fieldguard")
        .succeeded();
    let with_batch = map_roles(&[node("nodes"), admin_role(), node("batch")]);
    lab.update(&with_batch, "vpcLambda", "eks:node-manager")
        .succeeded();
    guard
}

/// Prints a caption and a command, runs the command, and prints what came of it.
fn show(lab: &Lab, caption: &str, command: &str) -> Outcome {
    show_with(caption, command, || lab.sh(command))
}

fn show_with(caption: &str, command: &str, run: impl FnOnce() -> Outcome) -> Outcome {
    if stdout().is_terminal() {
        println!("\n\x1b[1m# {caption}\x1b[0m");
    } else {
        println!("\n# {caption}");
    }
    println!("$ {command}");
    let outcome = run();
    print!("{}{}", outcome.message, outcome.body);
    outcome
}

fn show_three_edits(lab: &Lab) {
    let caption = "A manual edit of a field that EKS owns is refused.";
    show(lab, caption, &format!("kubectl {SET_POD_ENI}")).denied("owned-field", POD_ENI);

    let restart = "kubectl rollout restart ds/aws-node";
    show(lab, "A fair write passes.", restart).silent();

    let risky = "kubectl set env ds/aws-node -c aws-node MINIMUM_IP_TARGET=10";
    show(lab, "A risky one gets advice.", risky)
        .warned("unmanaged-setting", &env_value("MINIMUM_IP_TARGET"));
}

fn show_terraform(lab: &Lab) {
    let caption = "Terraform's forced apply would drop the node role that EKS added.";
    let apply =
        "kubectl apply --server-side --force-conflicts --field-manager=Terraform -f terraform.json";
    show(lab, caption, apply).denied("aws-auth-entry", &arn("role/batch"));
}

fn show_an_unlock(lab: &Lab) {
    let unlock = "fieldguard unlock ds/aws-node --for 10m --reason 'trying the demo'";
    show(lab, "There is always a way through.", unlock).succeeded();
    let edit = format!("kubectl {SET_POD_ENI}");
    show(lab, "The same edit, unlocked.", &edit).warned("owned-field", POD_ENI);
    lab.sh("fieldguard lock ds/aws-node").succeeded();
}

fn show_a_scan(lab: &Lab) {
    let scan = "fieldguard scan";
    wait_for("the ledger to be stored", || {
        lab.sh(scan).body.contains(r#""false" -> "true""#)
    });
    show(lab, "What the next add-on update would hit.", scan).prints(1, &[POD_ENI]);
}

/// No AWS provider is installed, so the plan is written here in the form that it prints.
fn show_a_plan(lab: &Lab) {
    let values = json!({"configuration_values": cni_with_a_role().values});
    let upgrade = addon_upgrade("vpc-cni", values.clone(), values);
    lab.file("plan.json", &plan_of(&[upgrade]));
    let caption = "A Terraform plan that upgrades the add-on is stopped before the merge.";
    show(lab, caption, "fieldguard check plan.json").prints(1, &["[addon-update]", POD_ENI]);
}

fn show_a_fix(lab: &Lab, eks: &Eks) {
    let caption = "The update that keeps the edits, with the role and the values that EKS has.";
    let fix = "fieldguard fix vpc-cni --aws --cluster lab --format terraform";
    let kept = [
        CNI_ROLE,
        "WARM_IP_TARGET",
        "MINIMUM_IP_TARGET",
        "ENABLE_POD_ENI",
    ];
    show_with(caption, fix, || {
        run(lab.shell(fix).envs(eks.environment()), "")
    })
    .prints(0, &kept);
}

fn invite_to_play(lab: &Lab, eks: &Eks, guard: &Guard) {
    let programs = [tool("kubectl"), binary()];
    let folders = programs.map(|program| program.parent().unwrap().display().to_string());
    let path = folders.join(":");
    let mut variables = eks.environment();
    variables.push(("KUBECONFIG", lab.kubeconfig()));
    let exports = variables
        .iter()
        .map(|(name, value)| format!("export {name}='{value}'\n"));
    let script = exports.collect::<String>()
        + &format!("export PATH='{path}':\"$PATH\"\nunset AWS_PROFILE AWS_SESSION_TOKEN\n");
    let policy = lab.folder().join("policy.yaml");
    println!(
        "\nThe cluster stays up. This points another terminal at it, and --aws at the stand-in:\n"
    );
    println!("  . {}\n", lab.file("environment.sh", &script));
    println!("With --aws, pass --cluster lab: this context is not named after an EKS cluster.");
    println!(
        "The files that the commands above read: {}",
        lab.folder().display()
    );
    println!("Policy, reloaded live: {}", policy.display());
    println!("Metrics: http://{}/metrics", guard.ops);
    println!("Press Enter to stop.");
}

/// Either way `main` returns, so that the servers are stopped and their folder is removed.
fn wait_for_enter_or_interrupt() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(async {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = tokio::task::spawn_blocking(|| stdin().read_line(&mut String::new())) => {}
        }
    });
    // After an interrupt, the thread that reads the line is still blocked.
    runtime.shutdown_background();
}
