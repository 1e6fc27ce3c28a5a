//! Records a few invocations of a traced shader, so that two devices' values can be compared line by line.

use std::sync::Arc;

use naga::{Scalar, ShaderStage, Span, TypeInner};
use smallvec::SmallVec;

use super::code::{Control, Instruction, Kind, Register};
use super::notes::{Legend, Name, Site};
use super::ops::Words;
use super::race_watch::WaveAccess;
use super::{LANES, LaneMask, Port, Shader, describe, lanes_in};

/// A long loop is cut short here. It counts the values of all a wave's recorded lanes.
const MAX_VALUES: usize = 1 << 16;
/// Of a value whose text is longer, only the first scalar that differs is shown.
const MAX_SHOWN: usize = 56;

#[derive(Clone)]
struct Value {
    /// That of its note, in the shader's body.
    place: usize,
    words: SmallVec<[u32; 4]>,
}

/// What one wave is to record, and what it has recorded.
#[derive(Clone, Default)]
pub(crate) struct Recorder {
    /// The vertices or compute invocations that are wanted, by their numbers.
    pub invocations: Vec<u32>,
    /// The words whose writers are wanted, by their addresses in words.
    pub words: Vec<usize>,
    /// The lanes that are being recorded.
    pub lanes: LaneMask,
    /// The vertices of each of those lanes that is a fragment.
    pub vertices: Vec<(usize, [u32; 3])>,
    /// The last write to each wanted word: that word's place in the list, the invocation, and the source.
    pub writes: Vec<(usize, u32, Span)>,
    values: Vec<(usize, Value)>,
}

/// The values of one invocation, in the order in which it had them.
pub(crate) struct Recording {
    pub shader: Arc<Shader>,
    values: Vec<Value>,
}

/// A value that two devices do not share.
pub(crate) struct Difference {
    pub span: Span,
    /// The kind and the source of the instruction that made it. An input has none.
    pub maker: Option<(Kind, Span)>,
    /// If it is an input, its port.
    pub input: Option<Port>,
    /// Whether the source gives it a name, as it does an argument.
    pub is_named: bool,
    /// In WGSL's spelling.
    pub values: [String; 2],
}

impl Recorder {
    pub(super) fn start(&mut self, stage: ShaderStage, first_invocation: u32) {
        self.lanes = 0;
        self.vertices.clear();
        self.writes.clear();
        self.values.clear();
        for invocation in self.invocations.iter().filter(|_| stage != ShaderStage::Fragment) {
            let lane = invocation.wrapping_sub(first_invocation);
            if (lane as usize) < LANES {
                self.lanes |= 1 << lane;
            }
        }
    }

    pub(super) fn add_value(
        &mut self,
        place: usize,
        note: &Instruction,
        registers: &[Words],
        active: LaneMask,
    ) {
        for lane in lanes_in(active & self.lanes).take(MAX_VALUES - self.values.len()) {
            let words = note.operands.iter().map(|one| registers[one.index()].0[lane]).collect();
            self.values.push((lane, Value { place, words }));
        }
    }

    pub(super) fn add_access(&mut self, access: &WaveAccess) {
        if self.words.is_empty() || !access.first.writes {
            return;
        }
        for lane in lanes_in(access.lanes) {
            if let Some(wanted) = self.words.iter().position(|&word| word == access.place(lane).0) {
                self.writes.retain(|(other, ..)| *other != wanted);
                self.writes.push((wanted, access.first.in_lane(lane).invocation, access.span));
            }
        }
    }

    /// `shader` is the one that the wave has run.
    pub fn recording(&self, lane: usize, shader: &Arc<Shader>) -> Recording {
        let own = self.values.iter().filter(|(other, _)| *other == lane);
        Recording { shader: shader.clone(), values: own.map(|(_, value)| value.clone()).collect() }
    }
}

impl Recording {
    fn site(&self, value: &Value) -> Option<(&Legend, &Site)> {
        let Kind::Control(Control::Note(site)) = self.shader.body[value.place].kind else { return None };
        let legend = self.shader.legend.as_ref()?;
        Some((legend, &legend.sites[site as usize]))
    }

    /// Returns the instruction that last wrote a register before this place.
    fn maker(&self, register: Register, place: usize) -> Option<&Instruction> {
        let shader = &*self.shader;
        match shader.uniforms.iter().find(|(_, late)| *late == register) {
            Some((early, _)) => shader.prologue.iter().rfind(|one| one.results.contains(early)),
            None => shader.body[..place].iter().rfind(|one| one.results.contains(&register)),
        }
    }

    /// Returns the flush that feeds an instruction directly, as in `bitcast<u32>(x) & 0xff`.
    fn flush_before(&self, instruction: &Instruction) -> Option<&Instruction> {
        let Shader { body, prologue, .. } = &*self.shader;
        let place_in = |code: &[Instruction]| code.iter().position(|one| std::ptr::eq(one, instruction));
        let maker = |operand: &Register| match place_in(body) {
            Some(place) => self.maker(*operand, place),
            None => prologue[..place_in(prologue)?].iter().rfind(|one| one.results.contains(operand)),
        };
        instruction
            .operands
            .iter()
            .filter_map(maker)
            .find(|one| one.kind == Kind::Op(super::Op::FlushSubnormal))
    }

    /// Returns each value in which a scalar `is_apart` from the other's, for as long as the two take the same way.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
        is_apart: impl Fn(Scalar, [u32; 2]) -> bool + 'a,
    ) -> impl Iterator<Item = Difference> + 'a {
        let span_in = |recording: &Self, value| recording.site(value).map(|(_, site)| site.span);
        let pairs = self.values.iter().zip(&other.values).take_while(move |(own, others)| {
            span_in(self, own) == span_in(other, others) && own.words.len() == others.words.len()
        });
        pairs.filter(|(own, others)| own.words != others.words).filter_map(move |(own, others)| {
            let (Legend { types, .. }, Site { span, name, ty }) = other.site(others)?;
            let ty = ty.as_ref()?;
            let mut scalars = Vec::new();
            let mut values = [own, others].map(|value| {
                scalars.clear();
                describe::value(types, ty, 0, &mut |scalar, _| {
                    scalars.push(scalar);
                    value.words.get(scalars.len() - 1).copied().unwrap_or(0)
                })
            });
            let mut indices = 0..scalars.len().min(own.words.len());
            let first =
                indices.find(|&index| is_apart(scalars[index], [own.words[index], others.words[index]]))?;
            let register = other.shader.body[others.place].operands[first];
            let mut maker = other.maker(register, others.place);
            // An inner `bitcast` is not recorded, so its flush first shows in the integer made from it.
            let is_integer = matches!(scalars[first].kind, naga::ScalarKind::Uint | naga::ScalarKind::Sint);
            if is_integer && others.words[first] == 0 {
                maker = maker.and_then(|one| other.flush_before(one)).or(maker);
            }
            let maker = maker.map(|one| (one.kind, one.span));
            let input =
                other.shader.inputs.iter().find(|port| maker.is_none() && port.register == register).copied();
            if values[0].len() > MAX_SHOWN && scalars[first].width != 8 {
                let scalar = TypeInner::Scalar(scalars[first]);
                values = [own, others]
                    .map(|value| describe::value(types, &scalar, 0, &mut |_, _| value.words[first]));
            }
            Some(Difference { span: *span, maker, input, is_named: matches!(name, Name::Given(_)), values })
        })
    }
}
