//! Running a kubeconfig's credential plugin once.
//!
//! kube runs it three times for one client, and each run may take seconds or ask for a code. A command
//! ends long before the credential does, so it takes the plugin's answer for a fixed one.

use std::io::{IsTerminal, stderr, stdin};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::OptionFuture;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::time::timeout;

/// How long a plugin may take when there is no terminal, and so nobody to answer its prompt.
const UNATTENDED_TIMEOUT: Duration = Duration::from_secs(60);

/// What a plugin prints.
#[derive(Deserialize)]
struct ExecCredential {
    status: Credential,
}

/// A token, or a certificate and its key in PEM.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
}

/// Puts the plugin's answer in the plugin's place.
pub async fn resolve(auth: &mut AuthInfo) -> anyhow::Result<()> {
    let Some(plugin) = auth.exec.take() else {
        return Ok(());
    };
    // As in kubectl, a token in the kubeconfig comes first.
    if auth.token.is_some() || auth.token_file.is_some() {
        return Ok(());
    }
    let program = plugin.command.as_deref();
    let program = program.context("the kubeconfig's credential plugin has no command")?;
    let credential = run(program, &plugin)
        .await
        .with_context(|| format!("the credential plugin {program} failed"))?;
    match credential
        .client_certificate_data
        .zip(credential.client_key_data)
    {
        Some((certificate, key)) => {
            auth.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            auth.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        None if credential.token.is_none() => {
            bail!("the credential plugin {program} gave neither a token nor a certificate")
        }
        None => {}
    }
    auth.token = credential.token.map(Into::into);
    Ok(())
}

async fn run(program: &str, plugin: &ExecConfig) -> anyhow::Result<Credential> {
    let has_terminal = stdin().is_terminal() || stderr().is_terminal();
    let is_interactive =
        has_terminal && plugin.interactive_mode != Some(ExecInteractiveMode::Never);
    let mut request = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": is_interactive},
    });
    if plugin.provide_cluster_info {
        request["spec"]["cluster"] = json!(plugin.cluster);
    }
    let variables = plugin.env.iter().flatten();
    let variables = variables.filter_map(|entry| entry.get("name").zip(entry.get("value")));

    let mut command = Command::new(program);
    command
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", request.to_string());
    command.stdout(Stdio::piped()).kill_on_drop(true);
    if !is_interactive {
        command.stdin(Stdio::null()).stderr(Stdio::piped());
    }
    let mut child = command.spawn()?;
    let mut errors = child.stderr.take();
    let mut complaint = Vec::new();
    let read_errors =
        OptionFuture::from(errors.as_mut().map(|pipe| pipe.read_to_end(&mut complaint)));
    let running = async { tokio::join!(child.wait_with_output(), read_errors).0 };
    let limit = if has_terminal {
        Duration::MAX
    } else {
        UNATTENDED_TIMEOUT
    };
    let finished = timeout(limit, running).await.ok();
    // This may hold the address at which to sign in.
    let complaint = String::from_utf8_lossy(&complaint);
    let seconds = UNATTENDED_TIMEOUT.as_secs();
    let output = finished.with_context(|| {
        format!("no answer in {seconds} s; it may be waiting for a sign-in. {complaint}")
            .trim()
            .to_owned()
    })??;
    ensure!(
        output.status.success(),
        "{} {}",
        output.status,
        complaint.trim()
    );
    // The parser's own message could quote the credential.
    let answer = serde_saphyr::from_slice::<ExecCredential>(&output.stdout).ok();
    Ok(answer.context("it printed no ExecCredential")?.status)
}
