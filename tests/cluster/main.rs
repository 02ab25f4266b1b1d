//! Behaviour on a real kube-apiserver. `make test` installs the tools and runs these.

#[path = "../lab/mod.rs"]
mod lab;

mod chart;
mod differential;
mod faults;
mod image;
mod kubelet;
mod ledger;
mod monitoring;
mod printed;
mod report;
mod rules;
mod scan;
mod scenarios;
mod terraform;
mod tools;
