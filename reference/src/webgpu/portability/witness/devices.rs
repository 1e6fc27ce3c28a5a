//! The devices that witness a program. Each differs from the reference in one kind of freedom, which then names the finding.

use crate::precision::freedoms::{Arithmetic, Freedoms};
use crate::raster::Snapping;
use crate::webgpu::finding::kinds::Reason;
use crate::webgpu::shader::code::{Access, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Witness {
    /// It rounds down where it may, and makes the choices of Apple's GPUs.
    Low,
    High,
    Reversed,
    NarrowSubgroups,
    WideSubgroups,
    EarlierTexel,
    LaterTexel,
    /// It takes `flat, either` from a primitive's last vertex, as OpenGL does.
    LastVertex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Freedom {
    Rounding,
    Order,
    SubgroupSize,
    TexelEdge,
    ProvokingVertex,
}

impl Witness {
    pub const ALL: [Self; 8] = [
        Self::Low,
        Self::High,
        Self::Reversed,
        Self::NarrowSubgroups,
        Self::WideSubgroups,
        Self::EarlierTexel,
        Self::LaterTexel,
        Self::LastVertex,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::High => "high",
            Self::Reversed => "reversed",
            Self::NarrowSubgroups => "narrow-subgroups",
            Self::WideSubgroups => "wide-subgroups",
            Self::EarlierTexel => "earlier-texel",
            Self::LaterTexel => "later-texel",
            Self::LastVertex => "last-vertex",
        }
    }

    pub fn freedom(self) -> Freedom {
        match self {
            Self::Low | Self::High => Freedom::Rounding,
            Self::Reversed => Freedom::Order,
            Self::NarrowSubgroups | Self::WideSubgroups => Freedom::SubgroupSize,
            Self::EarlierTexel | Self::LaterTexel => Freedom::TexelEdge,
            Self::LastVertex => Freedom::ProvokingVertex,
        }
    }

    /// Returns its device. Each filters as the reference does, since any two filters differ visibly.
    pub fn beside(self, reference: Freedoms) -> Freedoms {
        let mut own = reference;
        match self {
            Self::Low | Self::High => {
                let is_low = self == Self::Low;
                own.arithmetic = Arithmetic {
                    fuses: is_low,
                    regroups: !is_low,
                    truncates: is_low,
                    flushes_operands: is_low,
                    lean: if is_low { -1 } else { 1 },
                    unrolls: true,
                    ..reference.arithmetic
                };
                if !reference.is_minimal() {
                    own.snapping = if is_low { Snapping::Down } else { Snapping::Up };
                }
                own.has_float_depth24 = is_low;
            }
            Self::Reversed => {
                own.runs_backwards = !reference.runs_backwards;
                own.reverses_lanes = true;
            }
            Self::NarrowSubgroups => own.arithmetic.subgroup_size = Some(4),
            Self::WideSubgroups => own.arithmetic.subgroup_size = Some(64),
            Self::EarlierTexel => own.filtering.edge_side = -1,
            Self::LaterTexel => own.filtering.edge_side = 1,
            Self::LastVertex => own.provokes_last = true,
        }
        own
    }

    pub fn reason(self) -> Reason {
        match self {
            Self::Low | Self::High => Reason::Rounding,
            Self::Reversed => Reason::Order,
            Self::NarrowSubgroups => Reason::SubgroupSize(4),
            Self::WideSubgroups => Reason::SubgroupSize(64),
            Self::EarlierTexel | Self::LaterTexel => Reason::TexelEdge,
            Self::LastVertex => Reason::ProvokingVertex,
        }
    }
}

impl Freedoms {
    /// Returns each device that witnesses the reference, with its name, so that it can be tested by itself.
    pub fn witnesses() -> impl Iterator<Item = (&'static str, Self)> {
        Witness::ALL.into_iter().map(|witness| (witness.name(), witness.beside(Self::default())))
    }
}

impl Freedom {
    /// Whether its witnesses round as the reference does, so that any difference has come from this freedom.
    pub fn is_exact(self) -> bool {
        self != Self::Rounding
    }

    /// Says whether this freedom can change an instruction's result, given the same operands.
    pub fn reaches(self, kind: Kind) -> bool {
        match self {
            Self::Rounding => matches!(kind, Kind::Op(op) if op.is_inexact()),
            Self::Order => kind.is_atomic(),
            Self::SubgroupSize => kind.is_of_subgroup(),
            Self::TexelEdge => matches!(kind, Kind::Access(Access::Sample(_))),
            Self::ProvokingVertex => false,
        }
    }
}
