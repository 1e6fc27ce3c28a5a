//! Memory that one frame's passes leave for the next.

use std::collections::VecDeque;

use super::{BlendedRun, Draw, Pass, ScenePass};

/// A blended triangle, to be sorted.
#[derive(Debug)]
pub(super) struct Face {
    /// Along the view's Z axis, so the farthest is the least.
    pub z: f64,
    pub draw: usize,
    pub triangle: u32,
}

/// Empty lists that kept their memory, so that a frame like the last allocates none.
#[derive(Debug, Default)]
pub(crate) struct SpareLists {
    /// In the order of their passes, so that each pass finds lists of its own size.
    pub(super) of_passes: VecDeque<(Vec<Draw>, [Vec<BlendedRun>; 2])>,
    pub(super) faces: [Vec<Face>; 2],
    pub(super) triangles: Vec<u32>,
}

impl SpareLists {
    pub fn take_back(&mut self, passes: impl Iterator<Item = Pass>) {
        self.of_passes.clear();
        for pass in passes {
            if let Pass::Scene(ScenePass { mut draws, mut layers, .. }) = pass {
                draws.clear();
                for layer in &mut layers {
                    layer.clear();
                }
                self.of_passes.push_back((draws, layers));
            }
        }
    }
}
