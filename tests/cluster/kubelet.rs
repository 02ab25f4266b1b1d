//! Stands in for the kubelet and kube-proxy: runs the binary as an installed Deployment says,
//! behind its Service.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::lab::*;

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/fieldguard/deployments";
const NAMESPACE: &str = "/api/v1/namespaces/fieldguard";

/// The items of a list that may be absent.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn named<'a>(list: &'a Value, name: &Value) -> &'a Value {
    items(list).find(|item| item["name"] == *name).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The `spec` of the one object in a collection, whatever the release has named it.
fn only_spec(lab: &Lab, collection: &str) -> Value {
    let mut objects = lab.get(collection).succeeded().json()["items"].take();
    assert_eq!(items(&objects).count(), 1, "{objects}");
    objects[0]["spec"].take()
}

pub fn pod_template(lab: &Lab) -> Value {
    only_spec(lab, DEPLOYMENTS)["template"].take()
}

/// Writes the pod's volumes under `root` in the lab's folder, at their mount paths.
pub fn sync_volumes(lab: &Lab, pod: &Value) {
    for mount in items(&pod["containers"][0]["volumeMounts"]) {
        let volume = named(&pod["volumes"], &mount["name"]);
        for (name, content) in files_of(lab, volume) {
            let path = format!("root{}/{name}", text(&mount["mountPath"]));
            lab.file(&path, &content);
        }
    }
}

/// The name and content of each file of a Secret or a ConfigMap. Other volumes have none.
fn files_of(lab: &Lab, volume: &Value) -> Vec<(String, String)> {
    let read = |path: String, decode: fn(&str) -> String| {
        let source = lab.get(&path).succeeded().json();
        let data = source["data"].as_object().unwrap().iter();
        data.map(|(name, value)| (name.clone(), decode(text(value))))
            .collect()
    };
    if let Some(name) = volume["secret"]["secretName"].as_str() {
        read(format!("{NAMESPACE}/secrets/{name}"), from_base64)
    } else if let Some(name) = volume["configMap"]["name"].as_str() {
        read(format!("{NAMESPACE}/configmaps/{name}"), str::to_owned)
    } else {
        Vec::new()
    }
}

fn from_base64(encoded: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

/// The command of the pod's container, with `address` in place of all addresses.
pub fn container(lab: &Lab, pod: &Value, address: &str) -> Command {
    sync_volumes(lab, pod);
    let spec = &pod["containers"][0];
    let under_root = format!("={}/root/", lab.folder().display());
    let mut command = isolated(binary());
    for argument in items(&spec["args"]) {
        let argument = text(argument).replace("=/", &under_root);
        command.arg(argument.replace("[::]", address));
    }
    for variable in items(&spec["env"]) {
        command.env(text(&variable["name"]), text(&variable["value"]));
    }
    // A pod finds its token at a fixed path, so here it comes in a kubeconfig.
    let token = lab.token_of("fieldguard", text(&pod["serviceAccountName"]));
    let kubeconfig = lab.write_kubeconfig(&format!("kubeconfig-{address}"), &token);
    command.args(["--kubeconfig", &kubeconfig]);
    command
}

/// The Deployment's replicas, each on a loopback address of its own. Dropping it kills them.
pub struct Pods {
    pub guards: Vec<Guard>,
    _proxy: ServiceProxy,
}

impl Pods {
    /// Starts all the replicas at once, and waits until the API server reaches one.
    pub fn start(lab: &Lab) -> Self {
        let deployment = only_spec(lab, DEPLOYMENTS);
        let service = only_spec(lab, &format!("{NAMESPACE}/services"));
        let pod = &deployment["template"]["spec"];
        let spec = &pod["containers"][0];
        let port_named = |name| &named(&spec["ports"], name)["containerPort"];
        let hook_port = port_named(&service["ports"][0]["targetPort"]);
        let ops_port = port_named(&spec["readinessProbe"]["httpGet"]["port"]);
        let account = text(&pod["serviceAccountName"]);
        for right in ["list clusterroles", "create leases -n fieldguard"] {
            lab.wait_for_right(&format!(
                "{right} --as=system:serviceaccount:fieldguard:{account}"
            ));
        }

        let addresses: Vec<String> = (1..=deployment["replicas"].as_u64().unwrap())
            .map(|replica| format!("{}.1.{replica}", lab.network))
            .collect();
        // Every command is made before any starts, so that the replicas race as real ones do.
        let commands: Vec<Command> = addresses
            .iter()
            .map(|address| container(lab, pod, address))
            .collect();
        let mut starting = Vec::new();
        for (mut command, address) in commands.into_iter().zip(addresses) {
            let log = lab.folder().join(format!("pod-{address}.log"));
            starting.push(Guard::around(
                Process::start(&mut command, log),
                format!("{address}:{hook_port}"),
                format!("{address}:{ops_port}"),
            ));
        }
        let guards: Vec<Guard> = starting.into_iter().map(Guard::ready).collect();

        let proxy = ServiceProxy::start(&service, &guards);
        wait_for("the API server to reach a pod", || lab.reaches_a_guard());
        lab.count_reviews_of(&guards);
        Self {
            guards,
            _proxy: proxy,
        }
    }

    /// The sum of [`Guard::metric`] over the replicas.
    pub fn metric(&self, query: &str) -> f64 {
        self.guards.iter().map(|guard| guard.metric(query)).sum()
    }

    pub fn logs(&self) -> String {
        let logs = self.guards.iter().map(|guard| guard.process.log());
        logs.collect()
    }
}

/// Listens on a Service's address, and passes connections to its pods in turn.
struct ServiceProxy {
    address: String,
    is_stopped: Arc<AtomicBool>,
}

impl ServiceProxy {
    fn start(service: &Value, guards: &[Guard]) -> Self {
        let port = &service["ports"][0]["port"];
        let address = format!("{}:{port}", text(&service["clusterIP"]));
        assert!(address.starts_with("127."), "{address} is not on loopback");
        let listener = TcpListener::bind(&address).unwrap();
        let mut pods: Vec<String> = guards.iter().map(|guard| guard.address.clone()).collect();
        let is_stopped = Arc::new(AtomicBool::new(false));
        let should_stop = is_stopped.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if should_stop.load(Ordering::Relaxed) {
                    break;
                }
                if let Some(pod) = pods.iter().find_map(|pod| TcpStream::connect(pod).ok()) {
                    pipe(client.try_clone().unwrap(), pod.try_clone().unwrap());
                    pipe(pod, client);
                }
                pods.rotate_left(1);
            }
        });
        Self {
            address,
            is_stopped,
        }
    }
}

impl Drop for ServiceProxy {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        // A connection also wakes the listener, so that it sees the flag.
        wait_for("the Service's address to be free", || {
            TcpStream::connect(&self.address).is_err()
        });
    }
}

/// Copies in the background until either end goes, which is no fault of the proxy's.
fn pipe(mut from: TcpStream, mut to: TcpStream) {
    let _ = to.set_nodelay(true);
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
}
