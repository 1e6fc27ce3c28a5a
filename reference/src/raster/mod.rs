//! From vertices to the pixels that each triangle covers, for any program. Drawing and the verdict both use it.
//!
//! A vertex is a row of floats, of any length. The rasterizer asks a [`VertexSource`] for its clip position, and otherwise
//! only interpolates it. The steps are `project`, `clip`, `setup`, `bin`, and then for each tile `coverage` and
//! `interpolate`.

mod bin;
mod clip;
mod coverage;
mod grid;
mod interpolate;
mod project;
mod samples;
mod setup;

pub(crate) use self::bin::{Bins, Dilation};
pub(crate) use self::clip::{Polygon, Snapping, Volume};
#[cfg(feature = "scenes")]
pub(crate) use self::coverage::for_each_block;
pub(crate) use self::coverage::for_each_sampled_block;
pub(crate) use self::grid::{BLOCK, BLOCKS, BLOCKS_ACROSS, PixelBlock, TILE, Tile, tile_count};
#[cfg(feature = "scenes")]
pub(crate) use self::grid::{TilePlane, pack};
#[cfg(feature = "scenes")]
pub(crate) use self::interpolate::Mixed;
pub(crate) use self::interpolate::{Alone, ByQuads, Gradients, Row, Rows, Triangles, Varying, Weights};
pub(crate) use self::samples::{MAX_SAMPLES, SAMPLES, SAMPLES_X2, SAMPLES_X8, resolve, sample_offset};
pub(crate) use self::setup::{
    Edge, Plane, SUBPIXEL_BITS, Triangle, doubled_area, orient, pixel_box, subpixels,
};
use crate::number::Lanes;

/// One draw's triangles.
pub(crate) trait VertexSource: Sync {
    /// At least four floats: `[f32]`, or an array where the length is fixed, which spares bounds checks.
    type Vertex: AsRef<[f32]> + Sync + ?Sized;

    /// Every vertex, one after another.
    fn vertices(&self) -> &[f32];
    /// The floats in one vertex.
    fn stride(&self) -> usize;
    /// The vertex that these floats start with.
    fn first_of<'a>(&self, floats: &'a [f32]) -> &'a Self::Vertex;
    /// A triangle's three vertices.
    fn indices(&self, triangle: u32) -> [u32; 3];
    /// From a vertex's first four floats.
    fn clip_position<L: Lanes>(&self, start: [L; 4]) -> [L; 4];
    /// All that decides a vertex's position, so that two with the same land on the same point on any device.
    fn position_inputs<'a>(&self, vertex: &'a Self::Vertex) -> &'a [f32];
    fn faces(&self) -> Culling;

    #[inline(always)]
    fn vertex(&self, index: u32) -> &Self::Vertex {
        self.first_of(&self.vertices()[(index as usize).wrapping_mul(self.stride())..])
    }
}

/// Which side of a triangle is its front, and whether the other is drawn.
#[derive(Clone, Copy)]
pub(crate) struct Culling {
    pub front_is_clockwise: bool,
    pub culls_back: bool,
}

/// Some triangles of one draw, in drawing order.
#[derive(Clone, Copy)]
pub(crate) struct TriangleRun<'a> {
    pub draw: u32,
    /// With none, the numbers count up from `first`.
    listed: Option<&'a [u32]>,
    first: u32,
    pub count: u32,
}

impl<'a> TriangleRun<'a> {
    /// The first `count`, in their own order.
    pub fn whole(draw: u32, count: u32) -> Self {
        Self { draw, listed: None, first: 0, count }
    }

    #[cfg(feature = "scenes")]
    pub fn listing(draw: u32, numbers: &'a [u32]) -> Self {
        Self { draw, listed: Some(numbers), first: 0, count: numbers.len() as u32 }
    }

    #[inline(always)]
    pub fn number(&self, position: u32) -> u32 {
        match self.listed {
            Some(listed) => listed[(self.first + position) as usize],
            None => self.first + position,
        }
    }

    fn split_at(self, count: u32) -> (Self, Self) {
        (Self { count, ..self }, Self { first: self.first + count, count: self.count - count, ..self })
    }
}
