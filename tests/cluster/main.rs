//! Behaviour on a real kube-apiserver. `make test` installs the tools and runs these.

#[path = "../lab/mod.rs"]
mod lab;

mod access;
mod assertions;
mod audit;
mod chart;
mod check;
mod configuration;
mod differential;
mod distribution;
mod edits;
mod faults;
mod gitops;
mod helm_owner;
mod histories;
mod image;
mod kubelet;
mod ledger;
mod manual;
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
