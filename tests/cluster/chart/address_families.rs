//! The chart's default address, in a network namespace that has only loopback.

use super::chart_path;
use crate::lab::*;

/// Starts the guard with the chart's own flags after `setup`, and probes it at each of `hosts`.
fn assert_answers(setup: &str, hosts: &str) {
    let template = [
        "template",
        "-n=fieldguard",
        "--kube-version=1.34.0",
        &chart_path(),
    ];
    let rendered = run(isolated(tool("helm")).args(template), "")
        .succeeded()
        .body;
    let words = rendered.split_whitespace();
    let flags: Vec<&str> = words.filter(|word| word.contains("listen=")).collect();
    assert_eq!(flags.len(), 2);

    let script = format!(
        r#"set -e; PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; {setup}
        "$@" >&2 & trap "kill $!" EXIT
        for host in {hosts}; do
          curl -gfsS --retry 30 --retry-delay 1 --retry-all-errors "http://$host:9090/readyz"
          curl -gsSk "https://$host:9443/"
        done"#
    );
    let mut command = isolated("unshare");
    command.args(["--map-root-user", "--net", "sh", "-c", &script, "sh"]);
    run(command.arg(binary()).arg("serve").args(flags), "").succeeded();
}

#[test]
fn the_default_address_serves_ipv4_and_ipv6_and_a_host_without_ipv6() {
    assert_answers("", "127.0.0.1 [::1]");
    assert_answers("echo 1 > /proc/sys/net/ipv6/bindv6only", "127.0.0.1 [::1]");
    assert_answers(
        "echo 1 > /proc/sys/net/ipv6/conf/all/disable_ipv6",
        "127.0.0.1",
    );
}
