//! What a view shows beside its models.

pub mod canvas;
pub(crate) mod fog;
pub(crate) mod outline;
pub(crate) mod picking;
pub(crate) mod shadows;
