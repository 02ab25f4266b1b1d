//! `make demo`: real kubectl edits against a throwaway control plane, with the guard in front.

#[path = "../lab/mod.rs"]
mod lab;

use std::io::IsTerminal;

use lab::*;
use serde_json::json;

fn show(lab: &Lab, why: &str, command: &str) -> Outcome {
    let bold = |text: String| {
        if std::io::stdout().is_terminal() {
            format!("\x1b[1m{text}\x1b[0m")
        } else {
            text
        }
    };
    println!("\n{}\n$ {command}", bold(format!("# {why}")));
    let outcome = lab.sh(command);
    print!("{}{}", outcome.message, outcome.body);
    outcome
}

fn main() {
    println!(
        "Starting etcd and kube-apiserver on loopback, with EKS-like add-ons and an aws-auth..."
    );
    let lab = Lab::start();
    lab.sh("kubectl config set-context lab --namespace kube-system && kubectl config delete-context unreachable")
        .succeeded();
    let (nodes, admin) = (node("nodes"), role("admin", "system:masters"));
    lab.apply(
        &aws_auth(json!({"mapRoles": [nodes, admin]})),
        "Terraform",
        "ci",
    )
    .succeeded();
    let guard = lab.connected_guard("mode: enforce\n");
    lab.update(
        &aws_auth(json!({"mapRoles": [nodes, admin, node("batch")]})),
        "vpcLambda",
        "eks:node-manager",
    )
    .succeeded();
    lab.file(
        "terraform.json",
        &aws_auth(json!({"mapRoles": [nodes, admin]})).to_string(),
    );

    let set_env = format!("kubectl {SET_POD_ENI}");
    show(
        &lab,
        "A hand edit of a field that EKS owns is refused.",
        &set_env,
    )
    .denied("owned-field", POD_ENI);
    show(
        &lab,
        "A fair write passes.",
        "kubectl rollout restart ds/aws-node",
    )
    .silent();
    show(
        &lab,
        "A risky one gets advice.",
        "kubectl set env ds/aws-node -c aws-node WARM_IP_TARGET=5",
    )
    .warned("unmanaged-setting", &env_value("WARM_IP_TARGET"));
    let forced =
        "kubectl apply --server-side --force-conflicts --field-manager=Terraform -f terraform.json";
    show(
        &lab,
        "Terraform's forced apply would drop the node role that EKS added.",
        forced,
    )
    .denied("aws-auth-entry", &arn("role/batch"));
    show(
        &lab,
        "There is always a way through.",
        "fieldguard unlock ds/aws-node --for 10m --reason 'trying the demo'",
    )
    .succeeded();
    show(&lab, "The same edit, unlocked.", &set_env).warned("owned-field", POD_ENI);
    lab.sh("fieldguard lock ds/aws-node").succeeded();
    wait_for("the ledger to be stored", || {
        lab.sh("fieldguard scan")
            .body
            .contains("\"false\" -> \"true\"")
    });
    show(
        &lab,
        "What the next add-on update would hit.",
        "fieldguard scan",
    )
    .prints(1, &[POD_ENI]);

    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        let folders = [tool("kubectl"), binary()]
            .map(|program| program.parent().unwrap().display().to_string())
            .join(":");
        println!(
            "\nThe cluster stays up. In another terminal:\n\n  export KUBECONFIG={} PATH={folders}:$PATH\n",
            lab.kubeconfig()
        );
        println!(
            "Policy, reloaded live: {}/policy.yaml\nMetrics: http://{}/metrics\nPress Enter to stop.",
            lab.folder().display(),
            guard.ops
        );
        wait_for_enter_or_interrupt();
    }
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
            _ = tokio::task::spawn_blocking(|| std::io::stdin().read_line(&mut String::new())) => {}
        }
    });
    runtime.shutdown_background();
}
