//! The chart and the docs repeat some of what is built in. These tests keep them equal.

mod chart;
mod docs;
mod layers;
mod links;
mod secrets;
