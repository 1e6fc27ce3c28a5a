//! Where a value that WebGPU leaves undefined comes from, and which later values it spoils.

use naga::{ShaderStage, Span};

use super::Memories;
use super::code::{Access, Instruction, Kind, Memory, SampleOperands};
use super::ops::Op;
use crate::number::Word;
use crate::webgpu::resource::buffer::load;
use crate::webgpu::resource::{TextureView, Undefined};

/// What went wrong, with what a [`Taint`]'s values then are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hazard {
    /// The operands.
    Domain(Op),
    /// The operands. It ends where a result is finite again.
    Infinity(Op),
    /// As `Infinity`, but an operand was infinite when the shader read it.
    GivenInfinity(Op),
    /// The operands of an operation that gave NaN, from what was not finite when the shader read it.
    GivenNan(Op),
    /// The argument of a `tanh` whose exponentials overflow.
    Tanh,
    /// The coordinates of a lookup.
    InfiniteCoordinate,
    /// The mip level whose size is asked for, and the number of levels.
    MipLevel,
    /// The invocation that a shuffle reads.
    InactiveLane,
    /// The value, and the most that fits.
    TooLarge,
    /// The index, and the last one.
    Index,
    /// The byte, and the binding's size.
    Address,
    /// The texel.
    Texel,
    /// The index, and the attribute's location.
    VertexFetch,
    Derivative,
    /// The texel.
    UndefinedTexel(Undefined),
    /// The byte of workgroup memory.
    UnwrittenWorkgroup,
}

impl Hazard {
    fn is_infinity(self) -> bool {
        matches!(self, Self::Infinity(_) | Self::GivenInfinity(_))
    }

    /// Whether it is the fault of what the shader read, and so of any earlier pass that stored that.
    pub fn is_given(self) -> bool {
        matches!(self, Self::GivenInfinity(_) | Self::GivenNan(_))
    }
}

/// Past this, e²ˣ is too large for an `f32`. Metal and Mali compute `tanh` from that, and give NaN.
pub(super) const MAX_TANH_ARGUMENT: f32 = 44.0;

/// The first cause of an undefined value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Taint {
    pub hazard: Hazard,
    pub stage: ShaderStage,
    pub span: Span,
    pub values: [u32; 3],
}

/// One invocation's operands of one instruction.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub instruction: &'a Instruction,
    pub words: &'a [u32],
    pub taints: &'a [Option<Taint>],
    pub memories: &'a Memories<'a>,
}

impl Operands<'_> {
    /// Makes a taint that starts at this instruction. It keeps the first three values.
    pub fn raise(&self, hazard: Hazard, values: &[u32]) -> Taint {
        let stage = self.memories.bound.shader.entry_point.stage;
        let span = self.instruction.span;
        Taint {
            hazard,
            stage,
            span,
            values: std::array::from_fn(|index| values.get(index).copied().unwrap_or(0)),
        }
    }

    /// Returns the taint of the instruction's results. `result` is the value of the first.
    pub fn taint_of(&self, result: u32) -> Option<Taint> {
        let Self { words, taints, .. } = *self;
        let lasting = || taints.iter().flatten().find(|taint| !taint.hazard.is_infinity()).copied();
        match self.instruction.kind {
            Kind::Op(Op::Select) => taints[0].or(taints[if words[0] == 0 { 2 } else { 1 }]),
            Kind::Pick => taints[0].or(taints[1 + words[0] as usize]),
            Kind::Op(Op::And) if (0..2).any(|side| words[side] == 0 && taints[side].is_none()) => None,
            Kind::Op(op) => lasting().or_else(|| self.taint_of_operation(op, result)),
            Kind::Access(access) => lasting()
                .or_else(|| self.infinite_coordinate(access))
                .or_else(|| self.past_the_end(access))
                .or_else(|| self.undefined_texel(access)),
            _ => taints.iter().flatten().next().copied(),
        }
    }

    /// For an operation whose operands are clean, or tainted only by an infinity.
    fn taint_of_operation(&self, op: Op, result: u32) -> Option<Taint> {
        let Some(&infinity) = self.taints.iter().flatten().next() else { return self.fault(op, result) };
        let result = f32::from_word(result);
        if result.is_nan() && op.is_inexact() {
            let hazard = if infinity.hazard.is_given() { Hazard::GivenNan(op) } else { Hazard::Domain(op) };
            Some(self.raise(hazard, self.words))
        } else if op == Op::Tanh && !infinity.hazard.is_given() {
            Some(self.raise(Hazard::Tanh, self.words))
        } else if op == Op::ToHalfBits {
            self.too_large(self.words[0], half::f16::MAX.to_f32())
        } else {
            result.is_infinite().then_some(infinity)
        }
    }

    /// Returns the taint that an operation on clean operands starts.
    fn fault(&self, op: Op, result: u32) -> Option<Taint> {
        let [a, b, c] =
            [0, 1, 2].map(|index| self.words.get(index).map_or(0.0, |&word| f32::from_word(word)));
        let result = f32::from_word(result);
        let are_finite = a.is_finite() && b.is_finite() && c.is_finite();
        let is_outside = match op {
            Op::BoundIndex => {
                return (self.words[0] > self.words[1]).then(|| self.raise(Hazard::Index, self.words));
            }
            Op::ToHalfBits => {
                return self.too_large(self.words[0], half::f16::MAX.to_f32()).filter(|_| are_finite);
            }
            Op::Tanh if are_finite => {
                return (a.abs() > MAX_TANH_ARGUMENT).then(|| self.raise(Hazard::Tanh, self.words));
            }
            Op::Log | Op::Log2 | Op::InverseSqrt => a <= 0.0,
            Op::Pow => a < 0.0 || a == 0.0 && b <= 0.0,
            Op::Atanh => a.abs() >= 1.0,
            Op::Atan2 => a == 0.0 && b == 0.0,
            Op::SmoothStep => a == b,
            Op::Clamp => b > c,
            _ => op.is_inexact() && result.is_nan(),
        };
        let is_infinite = op.is_inexact() && result.is_infinite();
        let hazard = match are_finite {
            true if is_outside => Hazard::Domain(op),
            true if is_infinite => Hazard::Infinity(op),
            false if op.is_inexact() && result.is_nan() => Hazard::GivenNan(op),
            false if is_infinite => Hazard::GivenInfinity(op),
            _ => return None,
        };
        Some(self.raise(hazard, self.words))
    }

    /// Returns a taint if a lookup's coordinate is an infinity that the shader has computed.
    fn infinite_coordinate(&self, access: Access) -> Option<Taint> {
        let Access::Sample(_) = access else { return None };
        let places = SampleOperands::from_fn(|place| place).coordinates;
        let is_computed =
            places.iter().filter_map(|&place| self.taints[place]).any(|taint| !taint.hazard.is_given());
        is_computed.then(|| self.raise(Hazard::InfiniteCoordinate, &places.map(|place| self.words[place])))
    }

    pub fn too_large(&self, word: u32, most: f32) -> Option<Taint> {
        (f32::from_word(word).abs() > most).then(|| self.raise(Hazard::TooLarge, &[word, most.to_bits()]))
    }

    /// Returns a taint if the access lies outside its binding array, its buffer or its texture.
    pub fn past_the_end(&self, access: Access) -> Option<Taint> {
        let element = self.words[0];
        let words = &self.words[1..];
        let slot = match access {
            Access::Sample(sampling) => sampling.texture,
            Access::TextureSize(slot) => slot,
            _ => access.slot()?,
        };
        let elements = self.memories.bound.resources[usize::from(slot)].len() as u32;
        if element >= elements {
            return Some(self.raise(Hazard::Index, &[element, elements.saturating_sub(1)]));
        }
        let (level, sample) = match access {
            Access::Load(cell) | Access::Store(cell) | Access::Atomic(cell, _)
                if cell.memory != Memory::Workgroup =>
            {
                let size = self.memories.buffer(slot, element).len();
                let (index, _) = cell.place(words[0]);
                return (index >= size)
                    .then(|| self.raise(Hazard::Address, &[4 * index as u32, 4 * size as u32]));
            }
            Access::TextureSize(_) => {
                let levels = self.memories.texture(slot, element)?.levels.len() as u32;
                return (words[0] >= levels).then(|| self.raise(Hazard::MipLevel, &[words[0], levels]));
            }
            Access::LoadTexel(_) => (words[3], words[4]),
            Access::AtomicTexel(..) => (0, 0),
            // WGSL says that a `textureStore` outside the texture is not executed.
            _ => return None,
        };
        let texel =
            self.memories.texture(slot, element)?.texel([words[0], words[1], words[2]], level, sample);
        texel.is_none().then(|| self.raise(Hazard::Texel, words))
    }

    /// Returns a taint if the access reads a texel that is undefined. Of a filter's texels, only the one that holds the
    /// coordinates is looked at, in the first level.
    fn undefined_texel(&self, access: Access) -> Option<Taint> {
        let words = &self.words[1..];
        let cause_at = |view: &TextureView, texel, level, sample| {
            Undefined::of_note(load(view.grid(level)?.notes(view.texel(texel, level, sample)?).first()?))
        };
        let (texel, cause) = match access {
            Access::LoadTexel(slot) => {
                let texel = [words[0], words[1], words[2]];
                (texel, cause_at(self.memories.texture(slot, self.words[0])?, texel, words[3], words[4]))
            }
            Access::Sample(sampling) => {
                let view = self.memories.texture(sampling.texture, self.words[0])?;
                let size = view.grid(0)?.size;
                let [x, y] = [0, 1].map(|axis| {
                    ((f32::from_word(words[1 + axis]) * size[axis] as f32) as u32).min(size[axis] - 1)
                });
                ([x, y, words[4]], cause_at(view, [x, y, words[4]], 0, 0))
            }
            _ => return None,
        };
        Some(self.raise(Hazard::UndefinedTexel(cause?), &texel))
    }
}
