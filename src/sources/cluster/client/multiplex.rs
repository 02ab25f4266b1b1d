//! Many watches over few connections.
//!
//! kube's own client speaks HTTP/1.1, on which each watch takes a connection. A policy with a hundred
//! namespaces has nearly a thousand watches.

use std::time::Duration;

use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client as HttpClient;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::{Client, Config};
use tracing::warn;

use super::self_signed::{add_layers, tls_config};

/// Up to this many watches get a connection each, so that the usual policy never runs the code for
/// HTTP/2.
const MOST_PLAIN_WATCHES: usize = 32;
/// The API server allows 100 streams on a connection, unless it is told otherwise.
const WATCHES_PER_CONNECTION: usize = 80;
/// A connection that died silently would stall the next requests of all its watches.
const PING_INTERVAL: Duration = Duration::from_secs(30);

/// The guard's client, and what it was made from.
pub struct ServingClient {
    pub client: Client,
    pub(super) config: Config,
}

/// Hands out the client for each watch in turn.
pub struct WatchClients<'s> {
    serving: &'s ServingClient,
    current: Client,
    /// How many more watches `current` takes.
    room: usize,
}

impl<'s> WatchClients<'s> {
    pub fn new(serving: &'s ServingClient) -> Self {
        Self {
            serving,
            current: serving.client.clone(),
            room: MOST_PLAIN_WATCHES,
        }
    }

    pub fn for_one_more(&mut self) -> Client {
        if self.room == 0 && can_multiplex(&self.serving.config) {
            self.current = over_one_connection(&self.serving.config).unwrap_or_else(|error| {
                warn!(%error, "cannot use HTTP/2, so each watch takes a connection");
                self.serving.client.clone()
            });
            self.room = WATCHES_PER_CONNECTION;
        }
        self.room = self.room.saturating_sub(1);
        self.current.clone()
    }
}

/// Whether HTTP/2 can be used. Only kube's own client goes through a proxy, or expects another name
/// than the host's.
fn can_multiplex(config: &Config) -> bool {
    config.cluster_url.scheme_str() == Some("https")
        && config.proxy_url.is_none()
        && config.tls_server_name.is_none()
}

fn over_one_connection(config: &Config) -> anyhow::Result<Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let https = HttpsConnectorBuilder::new()
        .with_tls_config(tls_config(config)?)
        .https_only()
        .enable_http2()
        .wrap_connector(tcp);
    let http = HttpClient::builder(TokioExecutor::new())
        .http2_only(true)
        .timer(TokioTimer::new())
        .http2_keep_alive_interval(PING_INTERVAL)
        .build(https);
    add_layers(config, http)
}
