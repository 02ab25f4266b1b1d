//! Recording the reviews that a real API server sends.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, mpsc};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::lab::*;
use crate::load::Message;

/// A webhook that keeps each review. It refuses them all, so objects stay as they are.
pub struct Recorder<'a> {
    lab: &'a Lab,
    reviews: mpsc::Receiver<String>,
}

impl<'a> Recorder<'a> {
    /// Takes the lab's registration, until a guard takes it back.
    pub fn start(lab: &'a Lab) -> Self {
        let config = Arc::new(server_config(lab));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        lab.register(listener.local_addr().unwrap().port(), "/record");
        let (sender, reviews) = mpsc::channel();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let connection = ServerConnection::new(config.clone()).unwrap();
                let mut stream = BufReader::new(StreamOwned::new(connection, socket));
                let Ok(request) = Message::read(&mut stream) else {
                    continue;
                };
                let response = refusal_of(&request.body);
                // By now nobody may be listening, on either side.
                let _ = sender.send(request.body);
                let _ = stream.get_mut().write_all(response.as_bytes());
            }
        });
        wait_for("the recorder", || !lab.canary().ok);
        Self { lab, reviews }
    }

    /// What the API server sends when a person runs kubectl with these arguments.
    pub fn review_of(&self, arguments: &str) -> String {
        self.lab.kubectl("alice", arguments);
        self.reviews.try_iter().last().unwrap()
    }
}

fn server_config(lab: &Lab) -> ServerConfig {
    let certificate = CertificateDer::from_pem_file(lab.folder().join("tls.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(lab.folder().join("tls.key")).unwrap();
    ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap()
}

/// The whole HTTP response.
fn refusal_of(review: &str) -> String {
    let review: Value = serde_json::from_str(review).unwrap();
    let answer = json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "response": {"uid": review["request"]["uid"], "allowed": false},
    });
    let body = answer.to_string();
    let length = body.len();
    format!(
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\n\
         Content-Length: {length}\r\n\r\n{body}"
    )
}
