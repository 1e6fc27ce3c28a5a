//! What a model file holds, whatever its format.

use viewproof_core::Projection;
use viewproof_core::glam::DAffine3;
use viewproof_core::model::Model;

use crate::gaps::Gap;

/// A camera that a model file defines.
#[derive(Clone, Debug)]
pub(crate) struct ModelCamera {
    pub name: Option<String>,
    pub matrix: DAffine3,
    pub projection: Projection,
}

#[derive(Clone, Debug)]
pub(crate) struct ModelFile {
    pub model: Model,
    pub cameras: Vec<ModelCamera>,
    /// What the file has that its picture lacks.
    pub gaps: Vec<Gap>,
}
