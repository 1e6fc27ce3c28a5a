//! The choices that WebGPU leaves to a device. The default of each is the reference's own.
//!
//! The verdict's ranges are written apart from these, so that each tests the other.

use crate::number::scramble;
use crate::raster::Snapping;

/// One conforming device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Freedoms {
    pub(crate) arithmetic: Arithmetic,
    pub(crate) snapping: Snapping,
    pub(crate) filtering: Filtering,
    /// Whether a colour is cut to `f16` before it is stored, as on AMD's cards.
    pub(crate) truncates_to_half: bool,
    /// Whether the last workgroup runs first, and within one the last wave.
    pub(crate) runs_backwards: bool,
    /// Whether a wave's last lane takes its atomics first, and a pass's last tile is drawn first.
    pub(crate) reverses_lanes: bool,
    /// Whether a tile's last primitive is drawn first. Only its shading may be, so a witness checks the attachments.
    pub(crate) reverses_primitives: bool,
    /// Whether `@interpolate(flat, either)` takes a primitive's last vertex, as in OpenGL.
    pub(crate) provokes_last: bool,
    /// Whether `Depth24Plus` is a float, as on Apple's and AMD's GPUs. That changes the unit of a constant bias.
    pub(crate) has_float_depth24: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Arithmetic {
    pub fuses: bool,
    pub regroups: bool,
    /// Whether sums and products round towards zero.
    pub truncates: bool,
    pub flushes: bool,
    /// 1 or −1 for the side to which approximations and interpolation err, or 0 if they do not.
    pub lean: i32,
    pub has_coarse_derivatives: bool,
    /// Whether a subnormal is flushed as it goes into a `bitcast`, or into another operation that can tell it from zero.
    pub flushes_operands: bool,
    /// Whether counted loops may be written out, although sums are then fused and regrouped across their turns.
    pub unrolls: bool,
    /// A power of two from 4 to 64, if it is not the reference's.
    pub subgroup_size: Option<u8>,
    /// Whether a builtin is computed by WGSL's own formula, in the width of its operands. Only the verdict runs that.
    pub spells_out: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Filtering {
    /// The fractional bits of a filter's weights.
    pub weight_bits: Option<u32>,
    /// Those of the level of detail.
    pub level_bits: Option<u32>,
    /// Whether a footprint's length is taken to be its longest component.
    pub estimates_footprint: bool,
    /// 1 if a nearest lookup on the edge between two texels takes the later one, and −1 if the earlier.
    pub edge_side: i8,
    /// That of one lookup's coordinates.
    pub rounding: Rounding,
}

/// What may have rounded a coordinate, from the least doubtful to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Rounding {
    #[default]
    None,
    /// The edges of an axis whose size is a power of two are exact floats, which a shader's arithmetic can hit exactly.
    Arithmetic,
    Interpolation,
}

impl Filtering {
    #[inline(always)]
    pub fn after(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    /// Returns what a nearest lookup adds to its texel coordinate, on an axis of this size.
    ///
    /// That is a few roundings of the coordinate, and at most half a step of the 8 subtexel bits that cards have.
    #[inline(always)]
    pub fn edge_offset(self, size: u32) -> f32 {
        if self.rounding == Rounding::None || self.rounding == Rounding::Arithmetic && size.is_power_of_two()
        {
            return 0.0;
        }
        f32::from(self.edge_side) * size.min(4096) as f32 * (4.0 * f32::EPSILON)
    }
}

impl Freedoms {
    /// The same seed always gives the same device.
    pub fn from_seed(seed: u64) -> Self {
        let bits = scramble(seed);
        let coin = |bit: u32| bits >> bit & 1 == 1;
        let snapping =
            [Snapping::Nearest, Snapping::Down, Snapping::Up, Snapping::FourBits][bits as usize % 4];
        let is_minimal = snapping == Snapping::FourBits;
        Self {
            arithmetic: Arithmetic {
                fuses: coin(2),
                regroups: coin(3),
                truncates: coin(4),
                flushes: coin(5),
                lean: if coin(6) { 1 } else { -1 },
                has_coarse_derivatives: coin(7),
                ..Arithmetic::default()
            },
            snapping,
            filtering: Filtering {
                weight_bits: Some(if is_minimal { 4 } else { 8 }),
                level_bits: Some(if coin(8) { 4 } else { 8 }),
                estimates_footprint: coin(9),
                edge_side: 0,
                rounding: Rounding::None,
            },
            truncates_to_half: coin(10),
            runs_backwards: coin(11),
            ..Self::default()
        }
    }

    /// For shaders that are run on ranges, which must see each step that may overflow inside a builtin.
    pub(crate) fn spelled_out() -> Self {
        Self { arithmetic: Arithmetic { spells_out: true, ..Arithmetic::default() }, ..Self::default() }
    }

    /// Returns the size of its subgroups, if that is not the reference's.
    pub fn subgroup_size(self) -> Option<u32> {
        self.arithmetic.subgroup_size.map(u32::from)
    }

    /// Whether it has no more precision than Vulkan asks. Otherwise it has Direct3D's.
    pub fn is_minimal(self) -> bool {
        self.snapping == Snapping::FourBits
    }
}
