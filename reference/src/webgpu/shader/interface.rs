//! What an entry point takes and gives.

use naga::{Binding, BuiltIn, Interpolation, Sampling, Span};

use super::LANES;
use super::code::Register;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    Location(u32),
    /// The output with `@blend_src(1)`.
    SecondSource,
    Position,
    /// Any other.
    BuiltIn(BuiltIn),
}

impl Signal {
    /// The lanes of an input that does not depend on the stage. Any other gives zeros.
    pub fn in_any_stage(self, subgroup_size: usize) -> [u32; LANES] {
        match self {
            Self::BuiltIn(BuiltIn::SubgroupSize) => [subgroup_size as u32; LANES],
            Self::BuiltIn(BuiltIn::SubgroupInvocationId) => {
                std::array::from_fn(|lane| (lane % subgroup_size) as u32)
            }
            _ => [0; LANES],
        }
    }
}

/// One scalar of an input or an output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Port {
    pub signal: Signal,
    pub component: u32,
    pub interpolation: Interpolation,
    pub sampling: Sampling,
    /// The corner of its primitive that a flat input comes from.
    pub corner: u8,
    pub register: Register,
    pub is_invariant: bool,
    /// Whether the shader can see the bits of a NaN in an input.
    pub shows_nan: bool,
    /// Of what last computes an output.
    pub span: Span,
}

impl Port {
    /// Makes the port of one of a value's `count` scalars.
    pub(super) fn new(binding: &Binding, mut component: u32, count: u32, register: Register) -> Self {
        let (signal, interpolation, sampling) = match *binding {
            Binding::BuiltIn(BuiltIn::Position { .. }) => (Signal::Position, None, None),
            Binding::BuiltIn(built_in @ BuiltIn::Barycentric { perspective }) => {
                let interpolation =
                    if perspective { Interpolation::Perspective } else { Interpolation::Linear };
                (Signal::BuiltIn(built_in), Some(interpolation), None)
            }
            Binding::BuiltIn(other) => (Signal::BuiltIn(other), None, None),
            Binding::Location { blend_src: Some(1), .. } => (Signal::SecondSource, None, None),
            Binding::Location { location, interpolation, sampling, .. } => {
                (Signal::Location(location), interpolation, sampling)
            }
        };
        let mut interpolation = interpolation.unwrap_or(Interpolation::Flat);
        let mut sampling = sampling.unwrap_or(Sampling::Center);
        let mut corner = 0;
        if interpolation == Interpolation::PerVertex {
            // It is an array of three flat values. Devices differ on which corner comes first.
            let scalars_per_corner = (count / 3).max(1);
            corner = (component / scalars_per_corner) as u8;
            component %= scalars_per_corner;
            interpolation = Interpolation::Flat;
            sampling = Sampling::Either;
        }
        let is_invariant = *binding == Binding::BuiltIn(BuiltIn::Position { invariant: true });
        Self {
            signal,
            component,
            interpolation,
            sampling,
            corner,
            register,
            is_invariant,
            shows_nan: true,
            span: Span::UNDEFINED,
        }
    }

    pub fn is_barycentric(&self) -> bool {
        matches!(self.signal, Signal::BuiltIn(BuiltIn::Barycentric { .. }))
    }

    /// Says whether it tells a triangle's corners apart, so that no two triangles can share a vertex's row.
    pub fn needs_own_vertices(&self) -> bool {
        self.is_barycentric() || self.corner > 0
    }

    /// Says whether a fragment's input has a column in each vertex's row.
    pub fn is_varying(&self) -> bool {
        matches!(self.signal, Signal::Location(_)) || self.is_barycentric()
    }

    pub(super) fn is_per_sample(&self) -> bool {
        self.sampling == Sampling::Sample || self.signal == Signal::BuiltIn(BuiltIn::SampleIndex)
    }
}

pub(super) fn is_supported(binding: &Binding) -> bool {
    use BuiltIn::*;
    match binding {
        Binding::Location { per_primitive, .. } => !per_primitive,
        Binding::BuiltIn(built_in) => matches!(
            built_in,
            Position { .. }
                | VertexIndex
                | InstanceIndex
                | DrawIndex
                | ViewIndex
                | ClipDistances
                | Barycentric { .. }
                | PointSize
                | FrontFacing
                | FragDepth
                | PrimitiveIndex
                | SampleIndex
                | SampleMask
                | GlobalInvocationId
                | LocalInvocationId
                | LocalInvocationIndex
                | WorkGroupId
                | WorkGroupSize
                | NumWorkGroups
                | NumSubgroups
                | SubgroupId
                | SubgroupSize
                | SubgroupInvocationId
        ),
    }
}

pub(super) fn is_flat(binding: &Binding) -> bool {
    matches!(binding, Binding::Location { interpolation: Some(Interpolation::Flat), .. })
}
