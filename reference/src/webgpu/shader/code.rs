//! Flat code: what a shader is once its calls are inlined and its vectors are split into 32-bit scalars.
//!
//! A register holds one word for each invocation. Most are written once. A *variable* is one that is assigned again.
//! A `bool` is 0 or 1, and an `f16` is held as the `f32` of the same value.

use naga::{CollectiveOperation, DerivativeControl, Span};
use smallvec::SmallVec;

use super::ops::Op;
use super::wide::WideOp;
use crate::precision::freedoms::Rounding;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Register(pub u32);

impl Register {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) type Registers = SmallVec<[Register; 4]>;

/// A place in the code. It is a number while the code is built, and then the index of its [`Control::Label`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub u32);

/// A resource's place in [`Shader::slots`](super::Shader).
pub(crate) type Slot = u16;

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub kind: Kind,
    pub results: Registers,
    pub operands: Registers,
    pub span: Span,
    /// If it starts a block that has no jump in or out, what the source asks for in that block.
    pub work: Work,
    /// A bit for each of its first eight results that something reads.
    pub used_results: u8,
    /// Whether the bits of a NaN in any result can be seen, so that it must be the same NaN on every CPU.
    pub shows_nan: bool,
}

/// It is counted in the source's own terms, so it does not depend on what the compiler leaves out.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    /// Statements and expressions.
    pub steps: u64,
    pub texture_reads: u64,
}

impl Work {
    /// Returns what an invocation counts in this code, unless that depends on the way that it takes.
    pub fn of_every_invocation(body: &[Instruction]) -> Option<Self> {
        let mut work = Self::default();
        let mut place = 0;
        while let Some(instruction) = body.get(place) {
            place += 1;
            match instruction.kind {
                Kind::Control(Control::Label(_)) => work.add(instruction.work, 1),
                Kind::Control(Control::Jump(label)) => place = label.0 as usize,
                Kind::Control(_) => return None,
                _ => {}
            }
        }
        Some(work)
    }

    #[inline(always)]
    pub fn add(&mut self, each: Self, invocations: u32) {
        // No count comes near 2⁶⁴, and a check of that would be a branch at every label.
        self.steps = self.steps.wrapping_add(each.steps.wrapping_mul(invocations.into()));
        self.texture_reads =
            self.texture_reads.wrapping_add(each.texture_reads.wrapping_mul(invocations.into()));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Constant(u32),
    Op(Op),
    /// Each operand and the result are two registers.
    Wide(WideOp),
    /// Reads a variable, or gives it its first value.
    Copy,
    /// Changes a variable, for the invocations that get here.
    Assign,
    /// The first operand is an index into the others.
    Pick,
    /// The first operand is an index into the results, and that one is assigned the second.
    AssignAt,
    Access(Access),
    Collective(Collective),
    Control(Control),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Memory {
    Buffer(Slot),
    Workgroup,
}

/// A scalar in memory, at a fixed number of bytes past an address that is an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cell {
    pub memory: Memory,
    pub offset: u32,
    /// Whether it has 16 bits.
    pub is_half: bool,
    pub is_atomic: bool,
    /// Whether an atomic changes it and the next word as one number.
    pub is_wide: bool,
    /// Whether it is an `f32`.
    pub is_float: bool,
}

/// What one invocation does to a resource. The first operand is always an index into a binding array, or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    /// Then the address.
    Load(Cell),
    /// Then the address and the value. A store to one component of a vector also has that vector's address, its offset
    /// and its number of cells, which only the search for races reads.
    Store(Cell),
    /// Then the address, the value and the value to compare with. It gives what was there. In a wide cell, each of
    /// those values is two registers.
    Atomic(Cell, Update),
    /// In bytes.
    BufferSize(Slot),
    /// Then the level. It gives the width, height, depth or layers, levels and samples.
    TextureSize(Slot),
    /// It gives the source of each channel: red, green, blue, alpha, zero or one, as a number from 0.
    Swizzle(Slot),
    /// Then x, y, z or the layer, the level and the sample.
    LoadTexel(Slot),
    /// Then x, y, z or the layer, and four channels.
    StoreTexel(Slot),
    /// Then x, y, z or the layer, and the value.
    AtomicTexel(Slot, Update),
    /// See [`SampleOperands`].
    Sample(Sampling),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Update {
    Combine(Op),
    Exchange,
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sampling {
    pub texture: Slot,
    pub sampler: Slot,
    pub has_derivatives: bool,
    /// Whether those are the quad's own.
    pub is_implicit: bool,
    pub compares: bool,
    /// The channel that `textureGather` takes.
    pub gather: Option<u8>,
    /// That of its coordinates. It is set only for a witness of texel edges.
    pub rounding: Rounding,
}

/// What needs the values of other invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Collective {
    Derivative {
        is_vertical: bool,
        control: DerivativeControl,
        /// Whether it is a sampler's own, for a flat texture's mip level. A probe may know how a device takes those.
        /// Mesa takes a cube's in another way.
        is_probed: bool,
    },
    /// The invocation's number in its subgroup.
    Lane,
    /// This word of the subgroup's votes.
    Ballot(u8),
    /// The first operand, from the invocation that the second names.
    Shuffle,
    /// Combines the first operand over the subgroup. The second is the operation's identity.
    Combine(Op, CollectiveOperation),
}

/// Every jump goes forwards but [`Control::Repeat`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Control {
    Label(Label),
    Jump(Label),
    JumpUnless(Label),
    /// Ends a loop. The next instruction is the label that a `break` goes to.
    Repeat(Label),
    Discard,
    /// With the bits of the [`naga::Barrier`] whose memory it orders.
    WorkgroupBarrier(u32),
    SubgroupBarrier,
    /// In a traced shader, it writes its operands down. The number is that of a [`Site`](super::notes::Site).
    Note(u32),
}

/// The operands of [`Access::Sample`].
pub(crate) struct SampleOperands<T> {
    /// Each is an index into a binding array.
    pub texture: T,
    pub sampler: T,
    pub coordinates: [T; 3],
    pub layer: T,
    pub depth_ref: T,
    /// With derivatives, it is the bias.
    pub lod: T,
    pub offset: [T; 3],
    pub ddx: [T; 3],
    pub ddy: [T; 3],
}

impl<T> SampleOperands<T> {
    /// Takes each by its place among the instruction's operands.
    #[inline(always)]
    pub fn from_fn(operand: impl Fn(usize) -> T) -> Self {
        Self {
            texture: operand(0),
            sampler: operand(1),
            coordinates: [operand(2), operand(3), operand(4)],
            layer: operand(5),
            depth_ref: operand(6),
            lod: operand(7),
            offset: [operand(8), operand(9), operand(10)],
            ddx: [operand(11), operand(12), operand(13)],
            ddy: [operand(14), operand(15), operand(16)],
        }
    }
}

impl Access {
    pub const MAX_OPERANDS: usize = 17;
    pub const MAX_RESULTS: usize = 5;

    pub fn writes(self) -> bool {
        matches!(self, Self::Store(_) | Self::Atomic(..) | Self::StoreTexel(_) | Self::AtomicTexel(..))
    }

    pub fn cell(self) -> Option<Cell> {
        match self {
            Self::Load(cell) | Self::Store(cell) | Self::Atomic(cell, _) => Some(cell),
            _ => None,
        }
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicTexel(..)) || self.cell().is_some_and(|cell| cell.is_atomic)
    }

    /// The buffer or storage texture whose contents it reads or writes.
    pub fn slot(self) -> Option<Slot> {
        match self {
            Self::Load(cell) | Self::Store(cell) | Self::Atomic(cell, _) => match cell.memory {
                Memory::Buffer(slot) => Some(slot),
                Memory::Workgroup => None,
            },
            Self::LoadTexel(slot) | Self::StoreTexel(slot) | Self::AtomicTexel(slot, _) => Some(slot),
            Self::BufferSize(_) | Self::TextureSize(_) | Self::Swizzle(_) | Self::Sample(_) => None,
        }
    }
}

impl Kind {
    /// Whether it must run even if nothing uses its results.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Control(_) => true,
            Self::Access(access) => access.writes(),
            _ => false,
        }
    }
}
