//! Remembers who wrote each depth, to find tests that need `@invariant`.
//!
//! Two pipelines may round one position differently unless both are invariant. `Equal` is at risk wherever two
//! pipelines meet. Any other test is at risk only where a triangle is drawn again, as after a depth prepass: two
//! different surfaces also have equal depths along the line in which they cross, and there either may win.

use std::sync::atomic::AtomicU32;

use crate::number::scramble;
use crate::webgpu::render::attachments::Attached;
use crate::webgpu::render::primitive::Primitive;
use crate::webgpu::resource::Undefined;
use crate::webgpu::resource::buffer::{load, store};

/// In place of a triangle's hash, it says that every device gives that triangle the same depth.
const EXACT: u32 = 0;
/// The same, for one whose fragment shader gives the depth, as in a pass that copies depths or makes them from ids.
const FROM_SHADER: u32 = 2;

/// What is noted beside a depth.
#[derive(Clone, Copy)]
pub(crate) struct DepthNote {
    /// The pipeline's number from 1, and then a bit for whether its position is invariant. A clear leaves 0.
    writer: u32,
    /// A hash of the triangle's corners on the screen.
    triangle: u32,
}

/// Where one sample's [`DepthNote`] is kept.
#[derive(Clone, Copy)]
pub(crate) struct NotePlace<'a> {
    pub writer: &'a AtomicU32,
    pub triangle: &'a AtomicU32,
}

impl NotePlace<'_> {
    #[inline(always)]
    pub fn load(self) -> DepthNote {
        DepthNote { writer: load(self.writer), triangle: load(self.triangle) }
    }

    #[inline(always)]
    pub fn store(self, note: DepthNote) {
        store(self.writer, note.writer);
        store(self.triangle, note.triangle);
    }
}

impl DepthNote {
    pub fn of(Primitive { draw, triangle, .. }: &Primitive<'_>) -> Self {
        let writer = (draw.pipeline.number + 1) << 1 | u32::from(draw.pipeline.vertex.is_invariant());
        let corners = triangle.vertices.map(|vertex| [vertex[2], vertex[3]]);
        // Layers of a 2D scene and skyboxes get their depth with no arithmetic that could be rounded.
        let is_exact = corners.iter().all(|&[z, w]| z == corners[0][0] && w == 1.0)
            || corners.iter().all(|&[z, _]| z == 0.0)
            || corners.iter().all(|&[z, w]| z == w);
        // A sum does not depend on which corner comes first.
        let hash = triangle.subpixels().iter().fold(0u64, |sum, &[x, y]| {
            sum.wrapping_add(scramble(u64::from(x.cast_unsigned()) << 32 | u64::from(y.cast_unsigned())))
        });
        let triangle = match (is_exact, draw.outputs.depth) {
            (true, None) => EXACT,
            (true, Some(_)) => FROM_SHADER,
            (false, _) => hash as u32 | 1,
        };
        Self { writer, triangle }
    }

    pub fn place<'a>(depth: &Attached<'a>, pixel: [i32; 2], sample: usize) -> Option<NotePlace<'a>> {
        let words = depth.sample(pixel, sample);
        Some(NotePlace {
            writer: depth.grid.notes(words).first()?,
            triangle: depth.grid.triangle_notes(words).first()?,
        })
    }

    /// Stores it beside `count` samples from this one on. `notes` are a layer's of writers, and of triangles.
    #[inline(always)]
    pub fn fill(self, notes: Option<[&[AtomicU32]; 2]>, first: usize, count: usize) {
        for (notes, note) in notes.into_iter().flatten().zip([self.writer, self.triangle]) {
            for word in notes.get(first..first + count).unwrap_or_default() {
                store(word, note);
            }
        }
    }

    /// Whether every device gives its triangle the same depth, so that it cannot [meet itself](Self::meets_itself).
    pub fn is_exact(self) -> bool {
        matches!(self.triangle, EXACT | FROM_SHADER)
    }

    pub fn undefined(self) -> Option<Undefined> {
        Undefined::of_note(self.writer)
    }

    pub fn is_invariant(self) -> bool {
        self.writer & 1 == 1
    }

    /// Says whether the earlier depth is another pipeline's, which may have rounded its positions otherwise.
    #[inline(always)]
    pub fn may_differ_from(self, earlier: Self) -> bool {
        let is_of_another = earlier.writer != 0 && earlier.writer != self.writer;
        let is_safe = match earlier.triangle {
            // No position made that depth, so only this pipeline's can be at fault.
            FROM_SHADER => self.is_invariant() || self.is_exact(),
            _ => self.is_invariant() && earlier.is_invariant(),
        };
        is_of_another && !is_safe
    }

    /// Says whether the earlier depth is of this very triangle, as such a pipeline drew it.
    #[inline(always)]
    pub fn meets_itself(self, earlier: Self) -> bool {
        !self.is_exact() && self.triangle == earlier.triangle && self.may_differ_from(earlier)
    }
}
