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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Filtering {
    /// The fractional bits of a filter's weights.
    pub weight_bits: Option<u32>,
    /// Those of the level of detail.
    pub level_bits: Option<u32>,
    /// Whether a footprint's length is taken to be its longest component.
    pub estimates_footprint: bool,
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
            },
            snapping,
            filtering: Filtering {
                weight_bits: Some(if is_minimal { 4 } else { 8 }),
                level_bits: Some(if coin(8) { 4 } else { 8 }),
                estimates_footprint: coin(9),
            },
            truncates_to_half: coin(10),
            runs_backwards: coin(11),
        }
    }

    /// Whether it has no more precision than Vulkan asks. Otherwise it has Direct3D's.
    pub fn is_minimal(self) -> bool {
        self.snapping == Snapping::FourBits
    }

    /// Two devices that err to opposite sides. They filter as this one does, since any two filters differ visibly.
    pub(crate) fn witnesses(self) -> [Self; 2] {
        [(-1, Snapping::Down), (1, Snapping::Up)].map(|(lean, snapping)| {
            let fuses = lean < 0;
            let regroups = lean > 0;
            let arithmetic =
                Arithmetic { fuses, regroups, truncates: regroups, flushes: true, lean, ..self.arithmetic };
            Self {
                arithmetic,
                snapping: if self.is_minimal() { self.snapping } else { snapping },
                runs_backwards: regroups,
                ..self
            }
        })
    }
}
