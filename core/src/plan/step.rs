//! The names of passes.

use std::fmt;
use std::sync::Arc;

/// Names a pass. No two of one plan have the same.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The view's name, or the window's.
    pub view: Arc<str>,
    /// From 0.
    pub eye: u32,
    /// What it draws.
    pub name: &'static str,
    /// Its place among the view's passes of that name, such as shadow cascades.
    pub layer: u32,
}

impl Step {
    /// The name of a pass that draws a view's 3D scene.
    pub const SCENE: &str = "scene";

    pub(crate) fn new(view: Arc<str>, name: &'static str) -> Self {
        Self { view, eye: 0, name, layer: 0 }
    }
}

/// Its name, with its layer and its eye unless they are the first.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        let numbers = [(" ", self.layer), (" of eye ", self.eye)];
        numbers
            .iter()
            .filter(|(_, index)| *index > 0)
            .try_for_each(|(words, index)| write!(f, "{words}{}", index + 1))
    }
}
