use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use serde_json::{Value, json};

use super::*;

pub const EKS: &str = "eks:addon-manager";
/// An exempt user, for setting a scene past the guard.
pub const SCENERY: &str = "eks:scenery";

/// etcd and kube-apiserver, with the namespaces `fieldguard` and `platform`, and the add-ons applied as EKS does.
pub struct Lab {
    pub api_server: Process,
    etcd: Process,
    etcd_port: u16,
    pub port: u16,
    pub hook_port: u16,
    /// The first two bytes of this lab's own loopback range. Services are in `.0.0/24`.
    pub network: String,
    pub authority: String,
    pub agent: ureq::Agent,
    folder: tempfile::TempDir,
}

fn start_api_server(folder: &Path, port: u16, etcd_port: u16, network: &str) -> Process {
    let flags = format!(
        "--etcd-servers=http://127.0.0.1:{etcd_port} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
         --endpoint-reconciler-type=none --service-cluster-ip-range={network}.0.0/24 --tls-cert-file=tls.crt --tls-private-key-file=tls.key \
         --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key --service-account-issuer=lab \
         --token-auth-file=tokens --authorization-mode=RBAC --allow-privileged"
    );
    Process::start(
        Command::new(tool("kube-apiserver"))
            .current_dir(folder)
            .args(flags.split(' ')),
        folder.join("kube-apiserver.log"),
    )
}

impl Lab {
    pub fn start() -> Self {
        Self::start_with(false)
    }

    pub fn start_with(ca_serves: bool) -> Self {
        let folder = tempfile::Builder::new()
            .prefix("fieldguard-")
            .tempdir()
            .unwrap();
        let authority = make_certificates(folder.path(), ca_serves);
        std::fs::write(
            folder.path().join("tokens"),
            "admin,admin,1,system:masters\n",
        )
        .unwrap();
        let [port, hook_port, etcd_port, peer_port] = [(); 4].map(|()| free_port());
        let (client, peer) = (
            format!("http://127.0.0.1:{etcd_port}"),
            format!("http://127.0.0.1:{peer_port}"),
        );
        let flags = format!(
            "--data-dir=etcd --listen-client-urls={client} --advertise-client-urls={client} --listen-peer-urls={peer} \
             --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        let etcd = Process::start(
            Command::new(tool("etcd"))
                .current_dir(&folder)
                .args(flags.split(' ')),
            folder.path().join("etcd.log"),
        );
        let network = format!("127.{}", 1 + port % 251);
        let api_server = start_api_server(folder.path(), port, etcd_port, &network);
        let mut lab = Self {
            api_server,
            etcd,
            etcd_port,
            port,
            hook_port,
            network,
            authority,
            agent: agent(),
            folder,
        };
        lab.wait_until_ready();
        lab.write_kubeconfig("kubeconfig", "admin");
        for name in ["fieldguard", "platform"] {
            lab.apply(
                &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
                "lab",
                "",
            )
            .succeeded();
        }
        lab.kubectl(
            "",
            "create clusterrolebinding people --clusterrole=cluster-admin --group=people",
        )
        .succeeded();
        lab.reset();
        lab
    }

    fn wait_until_ready(&mut self) {
        wait_within(120.0, "kube-apiserver", || {
            self.etcd.assert_alive();
            self.api_server.assert_alive();
            self.get("/readyz").ok && self.get("/api/v1/namespaces/kube-system").ok
        });
    }

    pub fn restart_api_server(&mut self) {
        self.api_server.kill();
        self.api_server =
            start_api_server(self.folder.path(), self.port, self.etcd_port, &self.network);
        self.wait_until_ready();
    }

    /// Fresh add-ons, and no aws-auth.
    pub fn reset(&self) {
        self.call(
            "DELETE",
            &url_of(&aws_auth(json!({}))),
            EKS,
            &[],
            &Value::Null,
        );
        addons().iter().for_each(|object| self.reinstall(object));
    }

    pub fn reinstall(&self, object: &Value) {
        self.call("DELETE", &url_of(object), EKS, &[], &Value::Null);
        self.apply(object, "eks", EKS).succeeded();
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn file(&self, name: &str, content: &str) -> String {
        let path = self.folder().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    pub fn kubeconfig(&self) -> String {
        self.folder().join("kubeconfig").display().to_string()
    }

    pub fn write_kubeconfig(&self, name: &str, token: &str) -> String {
        let context =
            |name: &str| json!({"name": name, "context": {"cluster": name, "user": "user"}});
        let cluster = |name: &str, port: u16| json!({"name": name, "cluster": {"server": format!("https://127.0.0.1:{port}"), "certificate-authority": self.folder().join("ca.crt")}});
        let config = json!({"apiVersion": "v1", "kind": "Config", "current-context": "lab", "users": [{"name": "user", "user": {"token": token}}],
            "contexts": [context("lab"), context("unreachable")], "clusters": [cluster("lab", self.port), cluster("unreachable", free_port())]});
        self.file(name, &config.to_string())
    }

    pub fn token_of(&self, namespace: &str, account: &str) -> String {
        self.kubectl("", &format!("-n {namespace} create token {account}"))
            .succeeded()
            .body
            .trim()
            .to_owned()
    }

    /// As `user`, or as the administrator if that is empty.
    pub fn call(
        &self,
        method: &str,
        path: &str,
        user: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> Outcome {
        let mut headers = [headers, &[("Authorization", "Bearer admin")]].concat();
        if !headers.iter().any(|(name, _)| *name == "Content-Type") {
            headers.push(("Content-Type", "application/json"));
        }
        if !user.is_empty() {
            headers.extend([("Impersonate-User", user), ("Impersonate-Group", "people")]);
        }
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        send(
            &self.agent,
            method,
            &format!("https://127.0.0.1:{}{path}", self.port),
            &headers,
            &body,
        )
    }

    pub fn get(&self, path: &str) -> Outcome {
        self.call("GET", path, "", &[], &Value::Null)
    }

    pub fn apply_with(&self, object: &Value, query: &str, user: &str) -> Outcome {
        self.call(
            "PATCH",
            &format!("{}?{query}", url_of(object)),
            user,
            &[("Content-Type", "application/apply-patch+yaml")],
            object,
        )
    }

    pub fn apply(&self, object: &Value, manager: &str, user: &str) -> Outcome {
        self.apply_with(object, &format!("fieldManager={manager}&force=true"), user)
    }

    /// A merge patch, or a create, by a client that is named only by its User-Agent.
    pub fn update(&self, object: &Value, manager: &str, user: &str) -> Outcome {
        let (url, agent) = (url_of(object), ("User-Agent", manager));
        match self.get(&url).ok {
            true => self.call(
                "PATCH",
                &url,
                user,
                &[agent, ("Content-Type", "application/merge-patch+json")],
                object,
            ),
            false => self.call(
                "POST",
                url.rsplit_once('/').unwrap().0,
                user,
                &[agent],
                object,
            ),
        }
    }

    /// A shell in which `kubectl` and `fieldguard` reach this lab and no other cluster.
    pub fn shell(&self, script: &str) -> Command {
        let folders = [
            binary().parent().unwrap().to_owned(),
            tool("kubectl").parent().unwrap().to_owned(),
        ];
        let path = folders
            .into_iter()
            .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>());
        let mut command = Guard::command_for(PathBuf::from("/bin/sh"));
        command
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("KUBECONFIG", self.kubeconfig())
            .env("HOME", self.folder());
        command.current_dir(self.folder()).args(["-c", script]);
        command
    }

    pub fn sh(&self, script: &str) -> Outcome {
        run(&mut self.shell(script), "")
    }

    pub fn kubectl(&self, user: &str, arguments: &str) -> Outcome {
        let identity = if user.is_empty() {
            String::new()
        } else {
            format!("--as='{user}' --as-group=people")
        };
        self.sh(&format!("kubectl -n kube-system {identity} {arguments}"))
    }

    /// Sends every write to `port`, and fails closed, so that nothing passes unjudged.
    pub fn register(&self, port: u16, path: &str) {
        let webhook = json!({
            "name": "lab.fieldguard.dev", "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun", "failurePolicy": "Fail",
            "clientConfig": {"url": format!("https://127.0.0.1:{port}{path}"), "caBundle": base64::prelude::BASE64_STANDARD.encode(&self.authority)},
            "matchConditions": [{"name": "not-the-ledger", "expression": "request.?namespace.orValue('') != 'fieldguard' || request.dryRun"}],
            "rules": [{"apiGroups": ["", "apps", "rbac.authorization.k8s.io", "example.test"], "apiVersions": ["v1"], "operations": ["*"],
                "resources": ["configmaps", "services", "daemonsets", "deployments", "deployments/scale", "clusterroles", "widgets"]}]});
        let registration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "lab"}, "webhooks": [webhook]});
        self.apply(&registration, "lab", "").succeeded();
    }

    pub fn canary(&self) -> Outcome {
        self.call(
            "POST",
            "/api/v1/namespaces/fieldguard/configmaps?dryRun=All",
            "",
            &[],
            &json!({"metadata": {"name": "fieldguard-canary"}}),
        )
    }

    /// Starts a guard with this policy and puts it in the path of writes.
    pub fn guard(&self, policy: &str, arguments: &[&str]) -> Guard {
        let guard = Guard::start(
            self.folder(),
            self.hook_port,
            &[&["--policy", &self.file("policy.yaml", policy)], arguments].concat(),
        );
        self.register(self.hook_port, "/validate");
        wait_for("the registration", || !self.canary().warnings.is_empty());
        guard
    }

    pub fn connected_guard(&self, policy: &str) -> Guard {
        self.guard(
            policy,
            &[
                "--kubeconfig",
                &self.kubeconfig(),
                "--namespace",
                "fieldguard",
                "--registration",
                "lab",
            ],
        )
    }
}
