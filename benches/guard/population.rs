//! A cluster full of applications that Argo CD has applied.

use serde_json::{Value, json};

use crate::lab::*;

pub const NAMESPACES: usize = 100;
const WRITERS: usize = 4;

pub fn namespace(number: usize) -> String {
    format!("team-{}", number % NAMESPACES)
}

/// Creates these objects, and returns the sizes at which the API server serves the least and the
/// largest.
pub fn create(lab: &Lab, numbers: std::ops::Range<usize>) -> (usize, usize) {
    for number in 0..NAMESPACES {
        let metadata = json!({"name": namespace(number)});
        let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        lab.apply(&object, "lab", ADMIN).succeeded();
    }
    let create_share = |writer: usize| {
        let share = numbers.clone().skip(writer).step_by(WRITERS);
        share
            .map(|number| sync(lab, number, 1).body.len())
            .collect::<Vec<_>>()
    };
    let sizes: Vec<usize> = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..WRITERS)
            .map(|writer| scope.spawn(move || create_share(writer)))
            .collect();
        writers
            .into_iter()
            .flat_map(|writer| writer.join().unwrap())
            .collect()
    });
    (*sizes.iter().min().unwrap(), *sizes.iter().max().unwrap())
}

/// Applies one version of an object.
pub fn sync(lab: &Lab, number: usize, version: usize) -> Outcome {
    lab.apply(&object(number, version), ARGO_MANAGER, ADMIN)
        .succeeded()
}

/// Those with even numbers are Deployments, and the rest ConfigMaps.
pub fn object(number: usize, version: usize) -> Value {
    let mut rng = fastrand::Rng::with_seed(number as u64);
    if number.is_multiple_of(2) {
        deployment(number, version, &mut rng)
    } else {
        settings(number, version, &mut rng)
    }
}

/// No two objects share these, so that compression has no more to gain than in a real cluster.
fn word(rng: &mut fastrand::Rng, letters: usize) -> String {
    (0..letters).map(|_| rng.lowercase()).collect()
}

fn deployment(number: usize, version: usize, rng: &mut fastrand::Rng) -> Value {
    let name = format!("app-{number}");
    let labels = json!({"app.kubernetes.io/name": name, "team": namespace(number)});
    let variable = |_| json!({"name": word(rng, 12).to_uppercase(), "value": word(rng, 24)});
    let container = json!({
        "name": "app",
        "env": (0..11).map(variable).collect::<Value>(),
        "image": format!("example.test/{name}:{version}"),
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace(number), "labels": labels},
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
        },
    })
}

fn settings(number: usize, version: usize, rng: &mut fastrand::Rng) -> Value {
    let line = |index| {
        format!(
            "service.pool.{index}.endpoint = https://{}.example.test\n",
            word(rng, 16)
        )
    };
    let properties: String = (0..45).map(line).collect();
    let data = json!({"app.properties": properties, "version": version.to_string()});
    config_map(&namespace(number), &format!("settings-{number}"), data)
}
