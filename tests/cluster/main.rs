//! Behaviour on a real kube-apiserver. `make test` installs the tools and runs these.

#[path = "../lab/mod.rs"]
mod lab;

mod assertions;
mod chart;
mod differential;
mod edits;
mod faults;
mod image;
mod kubelet;
mod ledger;
mod monitoring;
mod policy;
mod printed;
mod report;
mod rules;
mod scan;
mod scenarios;
mod story;
mod terraform;
mod tools;
