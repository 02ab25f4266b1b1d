//! Stands in for the kubelet and kube-proxy: runs the binary as an installed Deployment says, behind its Service.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::*;
use serde_json::Value;

use crate::lab::*;

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/fieldguard/deployments/fieldguard";

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn pod_template(lab: &Lab) -> Value {
    lab.get(DEPLOYMENT).succeeded().json()["spec"]["template"].take()
}

/// Writes the pod's volumes under the lab's folder, at their mount paths.
pub fn sync_volumes(lab: &Lab, pod: &Value) {
    for mount in each(&pod["containers"][0]["volumeMounts"]) {
        let volume = each(&pod["volumes"])
            .find(|volume| volume["name"] == mount["name"])
            .unwrap();
        let secret = volume["secret"]["secretName"].as_str();
        let Some(name) = secret.or(volume["configMap"]["name"].as_str()) else {
            continue;
        };
        let source = lab.get(&format!(
            "/api/v1/namespaces/fieldguard/{}/{name}",
            if secret.is_some() {
                "secrets"
            } else {
                "configmaps"
            }
        ));
        for (key, value) in source.succeeded().json()["data"].as_object().unwrap() {
            let text = value.as_str().unwrap();
            let content = secret.map_or(text.to_owned(), |_| {
                String::from_utf8(BASE64_STANDARD.decode(text).unwrap()).unwrap()
            });
            lab.file(
                &format!("root{}/{key}", mount["mountPath"].as_str().unwrap()),
                &content,
            );
        }
    }
}

/// The container's command. Its service account's token comes in a kubeconfig, since its usual path is fixed.
pub fn container(lab: &Lab, pod: &Value, address: &str) -> Command {
    sync_volumes(lab, pod);
    let (spec, mut command) = (&pod["containers"][0], Guard::command());
    let root = format!("={}/root/", lab.folder().display());
    command.args(each(&spec["args"]).map(|argument| {
        argument
            .as_str()
            .unwrap()
            .replace("=/", &root)
            .replace("0.0.0.0", address)
    }));
    command.envs(each(&spec["env"]).map(|variable| {
        (
            variable["name"].as_str().unwrap(),
            variable["value"].as_str().unwrap(),
        )
    }));
    let token = lab.token_of("fieldguard", pod["serviceAccountName"].as_str().unwrap());
    command
        .arg("--kubeconfig")
        .arg(lab.write_kubeconfig(&format!("kubeconfig-{address}"), &token));
    command
}

pub struct Pods {
    pub guards: Vec<Guard>,
    service: String,
    stopped: Arc<AtomicBool>,
}

impl Pods {
    /// Starts all the replicas at once.
    pub fn start(lab: &Lab) -> Self {
        let (pod, replicas) = (
            pod_template(lab)["spec"].take(),
            lab.get(DEPLOYMENT).json()["spec"]["replicas"]
                .as_u64()
                .unwrap(),
        );
        let port = |name: &Value| {
            each(&pod["containers"][0]["ports"])
                .find(|port| port["name"] == *name)
                .unwrap()["containerPort"]
                .clone()
        };
        let service = lab
            .get("/api/v1/namespaces/fieldguard/services/fieldguard")
            .json()["spec"]
            .take();
        let (hook, ops) = (
            port(&service["ports"][0]["targetPort"]),
            port(&pod["containers"][0]["readinessProbe"]["httpGet"]["port"]),
        );
        let addresses: Vec<String> = (1..=replicas)
            .map(|replica| format!("{}.1.{replica}", lab.network))
            .collect();
        let mut commands: Vec<Command> = addresses
            .iter()
            .map(|address| container(lab, &pod, address))
            .collect();
        let start = |(command, address): (&mut Command, &String)| {
            let process = Process::start(command, lab.folder().join(format!("pod-{address}.log")));
            Guard::around(
                process,
                format!("{address}:{hook}"),
                format!("{address}:{ops}"),
            )
        };
        let started: Vec<Guard> = commands.iter_mut().zip(&addresses).map(start).collect();
        let guards: Vec<Guard> = started.into_iter().map(Guard::ready).collect();
        let service = format!(
            "{}:{}",
            service["clusterIP"].as_str().unwrap(),
            service["ports"][0]["port"]
        );
        let stopped = Arc::new(AtomicBool::new(false));
        forward(
            &service,
            guards.iter().map(|guard| guard.address.clone()).collect(),
            stopped.clone(),
        );
        wait_for("the API server to reach a pod", || {
            !lab.canary().warnings.is_empty()
        });
        Self {
            guards,
            service,
            stopped,
        }
    }

    pub fn metric(&self, query: &str) -> f64 {
        self.guards.iter().map(|guard| guard.metric(query)).sum()
    }
}

impl Drop for Pods {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        wait_for("the Service's address to be free", || {
            TcpStream::connect(&self.service).is_err()
        });
    }
}

fn forward(service: &str, pods: Vec<String>, stopped: Arc<AtomicBool>) {
    assert!(service.starts_with("127."));
    let listener = TcpListener::bind(service).unwrap();
    let pipe = |mut from: TcpStream, mut to: TcpStream| {
        let _ = to.set_nodelay(true);
        std::thread::spawn(move || {
            (
                std::io::copy(&mut from, &mut to).is_ok(),
                to.shutdown(Shutdown::Both).is_ok(),
            )
        });
    };
    std::thread::spawn(move || {
        for (turn, client) in listener
            .incoming()
            .flatten()
            .enumerate()
            .take_while(|_| !stopped.load(Ordering::Relaxed))
        {
            if let Some(pod) = pods
                .iter()
                .cycle()
                .skip(turn)
                .take(pods.len())
                .find_map(|pod| TcpStream::connect(pod).ok())
            {
                pipe(client.try_clone().unwrap(), pod.try_clone().unwrap());
                pipe(pod, client);
            }
        }
    });
}
