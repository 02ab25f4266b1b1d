//! The product's behaviour as stories, which need no cluster and no clock.
//!
//! Each table gives the findings that a write, or a scan, must have. Its snapshot holds every word
//! said about them. After a change of wording, `INSTA_UPDATE=always cargo test` rewrites the
//! snapshots, and `git diff` shows what users will see.

mod product;
mod random_aws_auth;
mod scene;
mod steps;
mod story;
mod writing;

mod aws_auth_access;
mod aws_auth_facts;
mod aws_auth_keys;
mod aws_auth_memory;
mod aws_auth_nodes;
mod aws_auth_text;
mod catalogue;
mod decisions;
mod downtime;
mod drift;
mod events;
mod formats;
mod gauges;
mod gitops;
mod histories;
mod lagging_watch;
mod no_lockout;
mod overrides;
mod owned_fields;
mod ownership;
mod readiness;
mod restyling;
mod workloads;
