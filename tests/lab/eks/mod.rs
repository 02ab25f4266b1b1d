//! A stand-in for the EKS API on loopback. It pages, throttles and refuses. It is not EKS: its routes
//! follow the service's public model, and its behaviour AWS's documentation.

mod access;
mod addons;
mod call;

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::json;
use tiny_http::{Header, Response, Server};

pub use self::access::{Access, Entry};
pub use self::addons::{Addons, ManagedAddon};
use self::call::{Answer, Call, Refusal};
use super::{Lab, Outcome, run, tool};

/// The one cluster that it has. It answers for `lab-1`, `lab-2` and so on too, so that it can be a fleet.
pub const CLUSTER: &str = "lab";
const KUBERNETES: &str = "1.34";
pub const REGION: &str = "eu-west-1";
pub const ACCOUNT: &str = "111122223333";

/// The running stand-in. Dropping it stops it.
pub struct Eks {
    server: Arc<Server>,
    state: Arc<Mutex<EksState>>,
}

/// What it answers from, which a test may change at any time.
#[derive(Default)]
pub struct EksState {
    pub addons: Addons,
    pub access: Access,
    /// The version of Kubernetes that the cluster has been upgraded to.
    pub upgraded_to: Option<&'static str>,
    /// How many of the next calls get a 429.
    pub throttled_calls: usize,
    /// The most calls in any second, past which they get a 429 too.
    pub calls_per_second: Option<usize>,
    admitted: Vec<Instant>,
    /// As in GovCloud.
    pub region_lacks_fargate: bool,
    /// The caller may not describe the entries, node groups and profiles that end in one of these.
    pub denied_names: Vec<&'static str>,
    /// The IAM actions that the caller lacks, such as `eks:DescribeAddon`.
    pub denied: BTreeSet<&'static str>,
    /// The IAM action of each call so far.
    pub actions: Vec<&'static str>,
    /// The regions that those calls were signed for.
    pub regions: BTreeSet<String>,
}

impl Eks {
    /// One with no Kubernetes behind it, which can describe add-ons and not apply them.
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::default();
        let eks = Self {
            server: server.clone(),
            state: Arc::clone(&state),
        };
        std::thread::spawn(move || serve(&server, &state));
        eks
    }

    /// One whose add-ons are applied to this lab.
    pub fn start_on(lab: &Lab) -> Self {
        let eks = Self::start();
        eks.state().addons.api_port = Some(lab.port);
        eks
    }

    pub fn state(&self) -> MutexGuard<'_, EksState> {
        self.state.lock().unwrap()
    }

    /// Keeps an AWS client on this server: dummy credentials, no profile and no instance metadata.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let endpoint = format!("http://{}", self.server.server_addr());
        [
            ("AWS_ENDPOINT_URL", endpoint.as_str()),
            ("AWS_REGION", REGION),
            ("AWS_DEFAULT_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", "dummy"),
            ("AWS_SECRET_ACCESS_KEY", "dummy"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
            ("AWS_PAGER", ""),
        ]
        .map(|(name, value)| (name, value.to_owned()))
        .into()
    }

    /// As [`Lab::shell`], with the real AWS CLI and `--aws` reaching this server.
    pub fn shell(&self, lab: &Lab, script: &str) -> Command {
        // The lab's shell has the tools on its path, and this fails clearly if one is not there.
        tool("aws");
        let mut shell = lab.shell(&format!("set -e\n{script}"));
        shell.envs(self.environment());
        shell
    }

    pub fn sh(&self, lab: &Lab, script: &str) -> Outcome {
        run(&mut self.shell(lab, script), "")
    }
}

impl Drop for Eks {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn serve(server: &Server, state: &Mutex<EksState>) {
    for mut request in server.incoming_requests() {
        let call = Call::read(&mut request);
        if let Some(role) = state.lock().unwrap().access.get_role(&call) {
            let _ = request.respond(Response::from_string(role));
            continue;
        }
        let answer = state.lock().unwrap().answer(&call);
        let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
        let response = match answer {
            Ok(body) => Response::from_string(body.to_string()),
            Err(refusal) => Response::from_string(json!({"message": refusal.message}).to_string())
                .with_status_code(refusal.status)
                .with_header(header("x-amzn-ErrorType", refusal.code)),
        };
        // The client may have given up.
        let _ = request.respond(response.with_header(header("Content-Type", "application/json")));
    }
}

impl EksState {
    fn answer(&mut self, call: &Call) -> Answer {
        let kubernetes = self.upgraded_to.unwrap_or(KUBERNETES);
        if let Some(action) = Access::action_of(call) {
            self.admit(action, call)?;
            let mut answer = self.access.answer(action, call)?;
            if let Some(cluster) = answer.get_mut("cluster") {
                cluster["version"] = json!(kubernetes);
            }
            return Ok(answer);
        }
        let Some(action) = Addons::action_of(call) else {
            return Err(Refusal::not_found(format!("no route for {call:?}")));
        };
        self.admit(action, call)?;
        self.addons.answer(action, call, kubernetes)
    }

    fn admit(&mut self, action: &'static str, call: &Call) -> Result<(), Refusal> {
        self.actions.push(action);
        self.regions.insert(call.region.clone());
        if self.throttled_calls > 0 {
            self.throttled_calls -= 1;
            return Err(Refusal::new(429, "TooManyRequestsException", "slow down"));
        }
        self.admitted
            .retain(|time| time.elapsed() < Duration::from_secs(1));
        if self
            .calls_per_second
            .is_some_and(|most| self.admitted.len() >= most)
        {
            return Err(Refusal::new(429, "TooManyRequestsException", "slow down"));
        }
        self.admitted.push(Instant::now());
        let name = call.route().pop().unwrap();
        let denial = |message| Err(Refusal::new(403, "AccessDeniedException", message));
        // The message leaves the action out, so that a client has to name it itself.
        if self.denied.contains(action) || self.denied_names.iter().any(|end| name.ends_with(end)) {
            return denial("the caller is not authorized to perform this");
        }
        if self.region_lacks_fargate && action == "eks:ListFargateProfiles" {
            return denial("the account may not use this service");
        }
        match call.route().as_slice() {
            [_, "clusters", name, ..] if name.split('-').next() != Some(CLUSTER) => Err(
                Refusal::not_found(format!("No cluster found for name: {name}.")),
            ),
            _ => Ok(()),
        }
    }
}
