//! Connecting, and calling with a deadline.

mod self_signed;

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use axum::http::{Request, Response};
use jiff::Timestamp;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

/// The manager name of all that fieldguard writes.
pub const MANAGER: &str = "fieldguard";
const CALL_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("{}", .0.message)]
    Refused(Box<kube::core::Status>),
    #[error("{0}")]
    Failed(String),
}

impl From<kube::Error> for CallError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused(status),
            other => Self::Failed(format!(
                "cannot reach the API server: {}",
                anyhow::Error::new(other).root_cause()
            )),
        }
    }
}

impl CallError {
    pub fn code(&self) -> Option<u16> {
        if let Self::Refused(status) = self {
            Some(status.code)
        } else {
            None
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    /// Someone else wrote first.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }
}

pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, CallError> {
    call_within(CALL_TIME, request).await
}

pub async fn call_within<T>(
    limit: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, CallError> {
    Ok(tokio::time::timeout(limit, Box::pin(request))
        .await
        .map_err(|_| CallError::Timeout)??)
}

pub fn post_params() -> kube::api::PostParams {
    kube::api::PostParams {
        field_manager: Some(MANAGER.to_owned()),
        dry_run: false,
    }
}

pub fn patch_params() -> kube::api::PatchParams {
    kube::api::PatchParams {
        field_manager: Some(MANAGER.to_owned()),
        ..Default::default()
    }
}

pub fn is_in_pod() -> bool {
    std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
}

pub fn read_kubeconfig(file: Option<&Path>) -> anyhow::Result<Kubeconfig> {
    match file {
        Some(file) => Kubeconfig::read_from(file)
            .with_context(|| format!("cannot read --kubeconfig {}", file.display())),
        None => Kubeconfig::read()
            .context("cannot read a kubeconfig; set KUBECONFIG or pass --kubeconfig"),
    }
}

async fn from_kubeconfig(
    kubeconfig: Kubeconfig,
    context: Option<&str>,
) -> anyhow::Result<(Config, String)> {
    let name = context
        .map(str::to_owned)
        .or(kubeconfig.current_context.clone());
    let name = name.context("the kubeconfig has no current context; pass --context")?;
    anyhow::ensure!(
        kubeconfig.contexts.iter().any(|known| known.name == name),
        "the kubeconfig has no context named {name}"
    );
    let options = KubeConfigOptions {
        context: Some(name.clone()),
        ..Default::default()
    };
    Ok((
        Config::from_custom_kubeconfig(kubeconfig, &options).await?,
        name,
    ))
}

fn build(mut config: Config) -> anyhow::Result<Client> {
    (config.default_retry, config.connect_timeout) = (false, Some(Duration::from_secs(5)));
    self_signed::client(&config)?.map_or_else(|| Ok(Client::try_from(config)?), Ok)
}

/// The server never picks up a kubeconfig that happens to be there.
pub async fn for_serving(kubeconfig: Option<&Path>) -> anyhow::Result<Client> {
    match kubeconfig {
        Some(file) => build(from_kubeconfig(read_kubeconfig(Some(file))?, None).await?.0),
        None => build(Config::incluster().context("cannot use the Pod's service account")?),
    }
}

/// A client found as kubectl finds one, and the name of its context.
pub async fn for_command(
    kubeconfig: Option<&Path>,
    context: Option<&str>,
) -> anyhow::Result<(Client, String)> {
    let (config, name) = match read_kubeconfig(kubeconfig) {
        Err(_) if kubeconfig.is_none() && context.is_none() && is_in_pod() => {
            (Config::incluster()?, "in-cluster".to_owned())
        }
        found => from_kubeconfig(found?, context).await?,
    };
    Ok((build(config)?, name))
}

/// The warnings of a response, which kube's typed calls drop.
pub fn warnings<B>(response: &Response<B>) -> Vec<String> {
    let text = |value: &axum::http::HeaderValue| {
        let quoted = String::from_utf8_lossy(value.as_bytes());
        serde_json::from_str(quoted.strip_prefix("299 - ")?).ok()
    };
    response
        .headers()
        .get_all("warning")
        .iter()
        .filter_map(text)
        .collect()
}

/// The API server's clock, by which `managedFields` are dated.
pub async fn server_time(client: &Client) -> anyhow::Result<Timestamp> {
    let response = call(client.send(Request::get("/version").body(Vec::new().into())?)).await?;
    let date = response
        .headers()
        .get("date")
        .map(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date));
    Ok(date.and_then(Result::ok).unwrap_or_else(Timestamp::now))
}
