//! Behaviour on a real kube-apiserver. `make test` installs the tools and runs these.

#[path = "../lab/mod.rs"]
mod lab;

/// The stories' model of the API server.
#[path = "../../src/tests/stories"]
#[allow(dead_code, reason = "these tests use a part of it")]
mod modelled {
    pub mod api_server;
    pub mod steps;
}

mod access_entries;
mod assertions;
mod aws_access;
mod chart;
mod check;
mod configuration;
mod differential;
mod edits;
mod faults;
mod gitops;
mod image;
mod kubelet;
mod ledger;
mod manual;
mod model;
mod monitoring;
mod policy;
mod printed;
mod remedy;
mod report;
mod rules;
mod scan;
mod scenarios;
mod story;
mod terraform;
mod tools;
