//! A command's state, bindings and images, put so that a person can read them.

mod calls;
mod history;
mod images;
mod scale;
mod texels;

pub use self::calls::{Binding, Input};
pub use self::history::{Fate, Fragment, Held, Invocation};
pub use self::images::{Image, Texel};
pub use self::texels::{Distance, TexelLayout, Texels};
