//! Starting etcd and kube-apiserver, and the folder that they and their clients work in.

use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use serde_json::json;

use super::{
    ADMIN, Process, Signer, agent, free_address, free_port, make_certificates, run, tool, wait_for,
    wait_within,
};

/// The name of the audit log in a lab's folder.
pub const AUDIT_LOG: &str = "audit.log";
const AUDIT_POLICY: &str = "audit-policy.yaml";

/// etcd and kube-apiserver, with the namespaces `fieldguard` and `platform`, and the add-ons
/// applied as EKS applies them. Dropping it stops both servers and removes its folder.
pub struct Lab {
    pub api_server: Process,
    etcd: Process,
    etcd_url: String,
    /// The API server's port.
    pub port: u16,
    /// The port of the guard that [`Lab::guard`] starts.
    pub hook_port: u16,
    /// The first two bytes of this lab's own loopback range. Services are in `.0.0/24`.
    pub network: String,
    /// The PEM of the CA behind the API server's certificate and the guards'.
    pub authority: String,
    pub agent: ureq::Agent,
    /// The metrics addresses of the guards that serve this lab.
    pub(super) reviewers: Mutex<Vec<String>>,
    folder: tempfile::TempDir,
}

impl Lab {
    pub fn start() -> Self {
        Self::start_with(Signer::SeparateCa)
    }

    pub fn start_with(signer: Signer) -> Self {
        Self::start_in(
            tempfile::TempDir::with_prefix("fieldguard-").unwrap(),
            signer,
        )
    }

    /// One whose API server writes [`AUDIT_LOG`] under EKS's audit policy.
    pub fn start_with_audit_log() -> Self {
        let folder = tempfile::TempDir::with_prefix("fieldguard-").unwrap();
        std::fs::write(
            folder.path().join(AUDIT_POLICY),
            include_str!("../fixtures/audit-policy.yaml"),
        )
        .unwrap();
        Self::start_in(folder, Signer::SeparateCa)
    }

    fn start_in(folder: tempfile::TempDir, signer: Signer) -> Self {
        let authority = make_certificates(folder.path(), signer);
        let tokens = "admin,admin,1,system:masters\n";
        std::fs::write(folder.path().join("tokens"), tokens).unwrap();

        let port = free_port();
        let network = format!("127.{}", 1 + port % 251);
        let etcd_url = format!("http://{}", free_address());
        let mut lab = Self {
            etcd: start_etcd(folder.path(), &etcd_url),
            api_server: start_api_server(folder.path(), port, &etcd_url, &network),
            etcd_url,
            port,
            hook_port: free_port(),
            network,
            authority,
            agent: agent(),
            reviewers: Mutex::default(),
            folder,
        };
        lab.wait_until_ready();
        lab.furnish();
        lab
    }

    fn wait_until_ready(&mut self) {
        wait_within(120.0, "kube-apiserver", || {
            self.etcd.assert_alive();
            self.api_server.assert_alive();
            self.get("/readyz").ok && self.get("/api/v1/namespaces/kube-system").ok
        });
    }

    fn furnish(&self) {
        self.write_kubeconfig("kubeconfig", "admin");
        for name in ["fieldguard", "platform"] {
            let namespace =
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
            self.apply(&namespace, "lab", ADMIN).succeeded();
        }
        let let_people_in =
            "create clusterrolebinding people --clusterrole=cluster-admin --group=people";
        self.kubectl(ADMIN, let_people_in).succeeded();
        self.wait_for_right("delete configmaps --as=anyone --as-group=people");
        self.reset();
    }

    /// Takes the arguments of `kubectl auth can-i`. The authorizer learns of a role or a binding
    /// from a watch, some time after the write has succeeded.
    #[track_caller]
    pub fn wait_for_right(&self, question: &str) {
        let script = format!("kubectl auth can-i {question}");
        wait_for(&script, || run(&mut self.shell(&script), "").ok);
    }

    pub fn restart_api_server(&mut self) {
        self.api_server.kill();
        self.api_server = start_api_server(self.folder(), self.port, &self.etcd_url, &self.network);
        self.wait_until_ready();
    }

    /// Each controller writes as its own service account, as on EKS. It serves nothing.
    pub fn start_controller_manager(&self) -> Process {
        self.start_controllers("*")
    }

    /// As [`Lab::start_controller_manager`], with only the controllers in this list.
    pub fn start_controllers(&self, names: &str) -> Process {
        let mut command = Command::new(tool("kube-controller-manager"));
        command.current_dir(self.folder()).args([
            "--kubeconfig=kubeconfig",
            &format!("--controllers={names},serviceaccount-controller"),
            "--secure-port=0",
            "--leader-elect=false",
            "--use-service-account-credentials",
            "--service-account-private-key-file=tls.key",
            "--flex-volume-plugin-dir=plugins",
        ]);
        let mut process = Process::start(&mut command, self.folder().join("controllers.log"));
        wait_for("kube-controller-manager", || {
            process.assert_alive();
            self.get("/api/v1/namespaces/default/serviceaccounts/default")
                .ok
        });
        process
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file under the lab's folder, and returns its path.
    pub fn file(&self, name: &str, content: &str) -> String {
        let path = self.folder().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// The path of the administrator's kubeconfig.
    pub fn kubeconfig(&self) -> String {
        self.folder().join("kubeconfig").display().to_string()
    }

    /// Writes a kubeconfig with the contexts `lab` and `unreachable`, and returns its path.
    pub fn write_kubeconfig(&self, name: &str, token: &str) -> String {
        let context =
            |name: &str| json!({"name": name, "context": {"cluster": name, "user": "user"}});
        let cluster = |name: &str, port: u16| {
            json!({"name": name, "cluster": {
                "server": format!("https://127.0.0.1:{port}"),
                "certificate-authority": self.folder().join("ca.crt"),
            }})
        };
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "users": [{"name": "user", "user": {"token": token}}],
            "contexts": [context("lab"), context("unreachable")],
            "clusters": [cluster("lab", self.port), cluster("unreachable", free_port())],
        });
        self.file(name, &config.to_string())
    }

    pub fn token_of(&self, namespace: &str, account: &str) -> String {
        let created = self.kubectl(ADMIN, &format!("-n {namespace} create token {account}"));
        created.succeeded().body.trim().to_owned()
    }
}

fn start_etcd(folder: &Path, client_url: &str) -> Process {
    let peer_url = format!("http://{}", free_address());
    let mut command = Command::new(tool("etcd"));
    command.current_dir(folder).args([
        "--data-dir=etcd",
        &format!("--listen-client-urls={client_url}"),
        &format!("--advertise-client-urls={client_url}"),
        &format!("--listen-peer-urls={peer_url}"),
        &format!("--initial-advertise-peer-urls={peer_url}"),
        &format!("--initial-cluster=default={peer_url}"),
    ]);
    Process::start(&mut command, folder.join("etcd.log"))
}

fn start_api_server(folder: &Path, port: u16, etcd_url: &str, network: &str) -> Process {
    let mut command = Command::new(tool("kube-apiserver"));
    command.current_dir(folder).args([
        &format!("--etcd-servers={etcd_url}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        &format!("--secure-port={port}"),
        "--endpoint-reconciler-type=none",
        // The API server dials a webhook's Service, so the range must stay on loopback.
        &format!("--service-cluster-ip-range={network}.0.0/24"),
        "--tls-cert-file=tls.crt",
        "--tls-private-key-file=tls.key",
        "--service-account-key-file=tls.crt",
        "--service-account-signing-key-file=tls.key",
        "--service-account-issuer=lab",
        "--token-auth-file=tokens",
        "--authorization-mode=RBAC",
        "--allow-privileged",
    ]);
    if folder.join(AUDIT_POLICY).exists() {
        command.args([
            format!("--audit-policy-file={AUDIT_POLICY}"),
            format!("--audit-log-path={AUDIT_LOG}"),
            "--audit-log-maxsize=1000".to_owned(),
        ]);
    }
    Process::start(&mut command, folder.join("kube-apiserver.log"))
}
