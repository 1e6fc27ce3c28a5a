//! A command's state, bindings and images, put so that a person can read them.

mod calls;
mod images;

pub use self::calls::{Binding, Input};
pub use self::images::{Image, Texel};
