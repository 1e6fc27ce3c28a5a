//! Property tests of your own renderer, checked in exact pixels.
//!
//! You give a [`Model`], which is your operations and the plain state that they change, and you say how to build, edit
//! and draw your renderer. You then choose the [`Contracts`] that it should keep. No expected picture is stored: each
//! case is held to other runs of the same renderer. A failure is shrunk, and [explains itself](ContractFailure).
//!
//! The manual's page `docs/contracts.md` has a whole example.

// This folder is compiled once for each version of wgpu, as the layer is.
//
// | Step | In |
// |---|---|
// | What the user gives | `model.rs`, `builder.rs` |
// | Generating operations, frames and faults as one value | `steps.rs` |
// | Running cases through proptest, and shrinking one that fails | `search.rs` |
// | The runs that one case needs, and how they are held to each other | `case.rs` |
// | One renderer's life on one device | `session.rs`, with `subscribers.rs` and `story.rs` |
// | Refusing a contract that was never exercised | `coverage.rs` |
// | Wording a failure | `failure.rs` |
mod builder;
mod case;
mod coverage;
mod failure;
mod model;
mod search;
mod session;
mod steps;
mod story;
mod subscribers;

use std::fmt::Debug;

pub use proptest;
pub use proptest_state_machine;

pub use self::builder::Contracts;
pub use self::failure::{Contract, ContractFailure};
pub use self::model::Model;
pub use self::subscribers::Delivery;
use super::{TestGpu, wgpu};

/// What a state and an operation must be. Every type that is all of these has it.
pub trait Plain: Clone + Debug + Send + Sync + 'static {}

impl<T: Clone + Debug + Send + Sync + 'static> Plain for T {}

/// Views and subscribers may be of any type, and are told apart by how they print.
fn name_of(key: impl Debug) -> String {
    format!("{key:?}")
}
