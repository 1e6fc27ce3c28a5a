//! Finds the line at which a witness parted from the reference.
//!
//! A few of the places that differ are run again on both, with every value recorded. The first value that differs visibly
//! is where they part. If it was read from memory that had parted already, the cause is that memory's.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use naga::{Sampling, Scalar, ScalarKind, Span};

use super::devices::{Freedom, Witness};
use super::images::{are_floats_apart, are_integers_apart, is_flushed};
use super::parting::Visible;
use super::probe::{Recorded, Seen, Target};
use super::step::{Run, is_nearest};
use crate::webgpu::command::{Command, Memory, Output, PassState};
use crate::webgpu::finding::kinds::{self, Reason};
use crate::webgpu::finding::{Excerpt, Finding};
use crate::webgpu::portability::FindingLog;
use crate::webgpu::shader::code::{Access, Kind, Slot};
use crate::webgpu::shader::{Difference, Op, Recording, Shader, Signal};

/// A program that makes new pipelines in every frame must not fill memory with what was learnt of the old ones.
const MAX_REMEMBERED: usize = 4096;

/// Why two devices parted.
pub(super) struct Cause {
    /// Causes are numbered in the order in which they were first met.
    pub number: usize,
    reason: Reason,
    pass: String,
    line: Option<u32>,
    excerpt: Option<Excerpt>,
    /// What the two had at that line.
    values: Option<[String; 2]>,
    /// Whether another finding says why, as a race does.
    is_explained: bool,
    /// Whether its shader has any, so that what it wrote may be a list in no set order.
    pub has_atomics: bool,
}

impl Cause {
    /// `name` is that of the memory in which the difference shows.
    pub fn finding(&self, name: &str, visible: &Visible) -> Option<Finding> {
        let finding = Finding {
            pass: self.pass.clone(),
            line: self.line,
            excerpt: self.excerpt.clone(),
            count: visible.count as u64,
            example: Some(visible.example.clone()),
            ..kinds::parted(self.reason, name, self.values.as_ref().unwrap_or(&visible.values))
        };
        let is_of_arithmetic = self.reason == Reason::Rounding && self.values.is_some();
        if visible.is_noise && !is_of_arithmetic {
            return None;
        }
        (!self.is_explained && !finding.is_allowed_by_comment()).then_some(finding)
    }
}

/// The same question has the same answer in every frame.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    witness: Witness,
    pass: String,
    output: usize,
    is_visible: bool,
    /// Their addresses.
    shaders: Vec<usize>,
    /// The numbers of the inputs' causes.
    inputs: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Causes {
    all: Vec<Arc<Cause>>,
    /// Each answer keeps its question's addresses from being used again.
    answers: HashMap<Question, (Arc<Cause>, Vec<Weak<Shader>>)>,
}

/// One output of one step, in which a witness has parted.
pub(super) struct Inquiry<'a> {
    pub witness: Witness,
    /// The reference's, and the witness's.
    pub runs: [&'a Run; 2],
    pub shaders: &'a [Arc<Shader>],
    /// The cause of each input that had parted before the step, with the address of the reference's memory.
    pub inputs: &'a [(usize, Arc<Cause>)],
    pub output: usize,
    pub places: &'a [[usize; 2]],
    pub is_visible: bool,
    pub finding_log: &'a FindingLog,
}

/// What one place says.
#[derive(Clone)]
enum Clue {
    Inherited(Arc<Cause>),
    Own {
        reason: Reason,
        shader: Arc<Shader>,
        span: Span,
        values: Option<[String; 2]>,
    },
    /// The fragments of a draw had other inputs, or only one device has them. The clue is what remains if the vertices agree.
    Vertices {
        draw: u32,
        rows: [u32; 3],
        otherwise: Option<Box<Self>>,
    },
}

impl Clue {
    fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Inherited(a), Self::Inherited(b)) => a.number == b.number,
            (Self::Own { span: a, .. }, Self::Own { span: b, .. }) => a == b,
            (Self::Vertices { draw: a, .. }, Self::Vertices { draw: b, .. }) => a == b,
            _ => false,
        }
    }

    /// Returns the first of those that most agree with.
    fn commonest(clues: impl Iterator<Item = Self>) -> Option<Self> {
        let clues = Vec::from_iter(clues);
        clues
            .iter()
            .rev()
            .max_by_key(|clue| clues.iter().filter(|other| clue.agrees_with(other)).count())
            .cloned()
    }
}

impl Causes {
    pub fn find(&mut self, inquiry: &Inquiry<'_>) -> Option<Arc<Cause>> {
        let pass = inquiry.runs[0].command.label();
        let mut inputs = Vec::from_iter(inquiry.inputs.iter().map(|(_, cause)| cause.number));
        inputs.sort_unstable();
        inputs.dedup();
        let question = Question {
            witness: inquiry.witness,
            pass: pass.into(),
            output: inquiry.output,
            is_visible: inquiry.is_visible,
            shaders: inquiry.shaders.iter().map(|shader| Arc::as_ptr(shader).addr()).collect(),
            inputs,
        };
        if let Some((cause, _)) = self.answers.get(&question) {
            return Some(cause.clone());
        }
        let cause = match inquiry.trace().or_else(|| inquiry.earliest_input()).or_else(|| inquiry.guess())? {
            Clue::Inherited(cause) => cause,
            Clue::Own { reason, shader, span, values } => {
                let module = &shader.entry_point.module;
                let line = module.line_of(span);
                self.add(Cause {
                    number: self.all.len(),
                    reason,
                    pass: pass.into(),
                    line,
                    excerpt: module.excerpt(span),
                    values,
                    is_explained: inquiry.finding_log.explains(module, line),
                    has_atomics: shader.exposure.atomics,
                })
            }
            Clue::Vertices { .. } => unreachable!("a trace follows the vertices"),
        };
        if self.answers.len() == MAX_REMEMBERED {
            self.answers.clear();
        }
        self.answers.insert(question, (cause.clone(), inquiry.shaders.iter().map(Arc::downgrade).collect()));
        Some(cause)
    }

    fn add(&mut self, cause: Cause) -> Arc<Cause> {
        let is_same = |known: &&Arc<Cause>| {
            (known.reason, &known.pass, known.line, &known.excerpt, known.is_explained)
                == (cause.reason, &cause.pass, cause.line, &cause.excerpt, cause.is_explained)
        };
        match self.all.iter().find(is_same) {
            Some(known) => known.clone(),
            None => self.all.push_mut(Arc::new(cause)).clone(),
        }
    }
}

impl Inquiry<'_> {
    fn freedom(&self) -> Freedom {
        self.witness.freedom()
    }

    fn probe(&self, target: &Target) -> [Seen; 2] {
        self.runs.map(|run| run.probe(target))
    }

    fn trace(&self) -> Option<Clue> {
        let Command::Pass { targets, .. } = &self.runs[0].command else { return None };
        let Some(targets) = targets else { return self.trace_dispatch() };
        let output = &self.runs[0].outputs[self.output];
        targets.outputs().iter().any(|(attachment, _)| attachment.is(output)).then(|| self.trace_pixels())?
    }

    fn trace_dispatch(&self) -> Option<Clue> {
        let writers = Target::Writers { output: self.output, places: self.places.to_vec() };
        // The witness may write a word that the reference leaves alone.
        let writers =
            self.runs.iter().map(|run| run.probe(&writers).writers).find(|writers| !writers.is_empty())?;
        let seen =
            self.probe(&Target::Invocations(writers.iter().map(|&(_, invocation, _)| invocation).collect()));
        let clue = Clue::commonest((0..writers.len()).filter_map(|place| {
            let [Some(own), Some(other)] = seen.each_ref().map(|seen| at(seen, place).next()) else {
                return None;
            };
            self.clue_in(0, [&own.recording, &other.recording])
        }));
        // Where the last of several atomic stores wins, no invocation has other values.
        let (_, _, span) = writers[0];
        let shader = self.shaders.first()?;
        let is_contested = self.freedom() == Freedom::Order
            && shader.body.iter().any(|one| one.span == span && one.kind.is_atomic());
        clue.or_else(|| is_contested.then(|| self.own(shader, span, None)))
    }

    fn trace_pixels(&self) -> Option<Clue> {
        let pixels = self.places.iter().map(|place| place.map(|at| at as i32)).collect();
        let seen = self.probe(&Target::Pixels(pixels));
        let clues = (0..self.places.len()).filter_map(|place| self.clue_at_pixel(&seen, place));
        let (draw, rows, otherwise) = match Clue::commonest(clues)? {
            Clue::Vertices { draw, rows, otherwise } => (draw, rows, otherwise),
            clue => return Some(clue),
        };
        let seen = self.probe(&Target::Vertices { draw, rows: rows.into() });
        let in_vertices = Clue::commonest((0..rows.len()).filter_map(|place| {
            match seen.each_ref().map(|seen| at(seen, place).next()) {
                [Some(own), Some(other)] => self.clue_in(draw, [&own.recording, &other.recording]),
                // The draw itself is another.
                _ => self.earliest_input(),
            }
        }));
        in_vertices.or(otherwise.map(|clue| *clue))
    }

    /// What is drawn last shows most, so this looks at the last draw whose fragments differ.
    fn clue_at_pixel(&self, seen: &[Seen; 2], place: usize) -> Option<Clue> {
        let mut draws = Vec::from_iter(seen.iter().flat_map(|seen| at(seen, place)).map(|one| one.draw));
        draws.sort_unstable();
        draws.dedup();
        draws.into_iter().rev().find_map(|draw| {
            let [own, other] =
                seen.each_ref().map(|seen| Vec::from_iter(at(seen, place).filter(|one| one.draw == draw)));
            if own.len() == other.len() {
                return own
                    .iter()
                    .zip(other)
                    .rev()
                    .find_map(|(own, other)| self.clue_in_fragment([own, other]));
            }
            let more = if own.len() > other.len() { own } else { other };
            let last = more.last()?;
            let (_, rows) = *last.primitive.as_ref()?;
            let otherwise = if self.freedom().is_exact() { None } else { self.clue_of_depth(last) };
            Some(Clue::Vertices { draw, rows, otherwise: otherwise.map(Box::new) })
        })
    }

    /// For a fragment that only one of the devices has, although its vertices agree.
    fn clue_of_depth(&self, fragment: &Recorded) -> Option<Clue> {
        let (vertex, _) = fragment.primitive.as_ref()?;
        let depth =
            vertex.outputs.iter().find(|port| port.signal == Signal::Position && port.component == 2)?;
        let span = if depth.span.is_defined() { depth.span } else { vertex.entry_span() };
        self.attachment_input().or(Some(Clue::Own {
            reason: Reason::DepthTest,
            shader: vertex.clone(),
            span,
            values: None,
        }))
    }

    fn clue_in_fragment(&self, [own, other]: [&Recorded; 2]) -> Option<Clue> {
        let recordings = [&own.recording, &other.recording];
        let first = self.differences(recordings).next()?;
        if first.maker.is_some() {
            return self.clue_in(own.draw, recordings);
        }
        let shader = &other.recording.shader;
        let either = first.input.filter(|port| port.sampling == Sampling::Either);
        let otherwise = match self.freedom() {
            Freedom::ProvokingVertex if let Some(port) = either => {
                let span = shader.either_span(&port).unwrap_or(first.span);
                Some(Clue::Own {
                    reason: Reason::ProvokingVertex,
                    shader: shader.clone(),
                    span,
                    values: Some(first.values),
                })
            }
            // Another of the draw's primitives has passed the tests.
            Freedom::Rounding if own.primitive.as_ref()?.1 != other.primitive.as_ref()?.1 => {
                self.clue_of_depth(own)
            }
            Freedom::Rounding => Some(self.own(shader, first.span, Some(first.values))),
            Freedom::SubgroupSize => self.clue_in(own.draw, recordings),
            Freedom::Order | Freedom::TexelEdge | Freedom::ProvokingVertex => None,
        };
        Some(Clue::Vertices {
            draw: own.draw,
            rows: own.primitive.as_ref()?.1,
            otherwise: otherwise.map(Box::new),
        })
    }

    fn differences<'a>(&'a self, [own, other]: [&'a Recording; 2]) -> impl Iterator<Item = Difference> + 'a {
        let freedom = self.freedom();
        // A traced shader notes what each atomic gives, although the shader itself may only be counting.
        let is_used = |difference: &Difference| match difference.maker {
            Some((kind, span)) if kind.is_atomic() => {
                self.shaders.iter().any(|shader| shader.uses_atomic_at(span))
            }
            _ => true,
        };
        own.differences(other, move |scalar, words| are_scalars_apart(scalar, words, freedom)).filter(is_used)
    }

    /// Looks at the first value in which one invocation differs. `call` is the number of its draw or dispatch.
    fn clue_in(&self, call: u32, recordings: [&Recording; 2]) -> Option<Clue> {
        let shader = &recordings[1].shader;
        let freedom = self.freedom();
        let mut differences = self.differences(recordings).peekable();
        // An argument that differs is a vertex's attribute, or else one of the subgroup's own numbers.
        let mut from_arguments = None;
        while let Some(argument) = differences.next_if(|one| one.maker.is_none() && one.is_named) {
            from_arguments = Some(argument);
        }
        if from_arguments.is_some() && !(freedom == Freedom::SubgroupSize && shader.exposure.subgroups) {
            return self.earliest_input();
        }
        let Difference { span, maker, values, .. } = differences.next().or(from_arguments)?;
        let read = maker.and_then(|(kind, _)| slot_read_by(kind));
        let inherited = read.and_then(|slot| self.input_at(call, shader, slot));
        match maker {
            // An atomic's own word is an input too, and has this very cause from the frame before.
            Some((kind, span)) if freedom == Freedom::Order && kind.is_atomic() => {
                Some(self.own(shader, span, Some(values)))
            }
            _ if inherited.is_some() => inherited,
            Some((Kind::Op(Op::FlushSubnormal), span)) => Some(Clue::Own {
                reason: Reason::Subnormal,
                shader: shader.clone(),
                span,
                values: Some(values),
            }),
            // Its coordinates were close, or they would have been the first difference.
            Some((Kind::Access(Access::Sample(sampling)), span))
                if freedom == Freedom::Rounding && !sampling.compares =>
            {
                let is_stepped = sampling.gather.is_some() || self.is_nearest(call, shader, sampling.sampler);
                let reason = if is_stepped { Reason::TexelEdge } else { Reason::Rounding };
                Some(Clue::Own { reason, shader: shader.clone(), span, values: Some(values) })
            }
            Some((Kind::Access(Access::Sample(_)), span)) if freedom == Freedom::Rounding => {
                Some(Clue::Own {
                    reason: Reason::DepthTest,
                    shader: shader.clone(),
                    span,
                    values: Some(values),
                })
            }
            Some((kind, span)) if freedom.is_exact() && freedom.reaches(kind) => {
                Some(self.own(shader, span, Some(values)))
            }
            Some((Kind::Access(access), _))
                if access.slot().is_none() && read.is_none() && !self.inputs.is_empty() =>
            {
                // It came through workgroup memory, from an invocation that was not recorded.
                self.earliest_input()
            }
            _ if freedom == Freedom::SubgroupSize && shader.exposure.subgroups => shader
                .first_span(Kind::is_of_subgroup)
                .is_none()
                .then(|| self.own(shader, span, Some(values))),
            _ => (!freedom.is_exact()).then(|| self.own(shader, span, Some(values))),
        }
    }

    fn own(&self, shader: &Arc<Shader>, span: Span, values: Option<[String; 2]>) -> Clue {
        Clue::Own { reason: self.witness.reason(), shader: shader.clone(), span, values }
    }

    fn input_among(&self, addresses: impl Fn(usize) -> bool) -> Option<Clue> {
        let causes = self.inputs.iter().filter(|(address, _)| addresses(*address)).map(|(_, cause)| cause);
        causes.min_by_key(|cause| cause.number).cloned().map(Clue::Inherited)
    }

    fn earliest_input(&self) -> Option<Clue> {
        self.input_among(|_| true)
    }

    /// Returns the cause of a depth or stencil attachment that had parted.
    fn attachment_input(&self) -> Option<Clue> {
        let Command::Pass { targets: Some(targets), .. } = &self.runs[0].command else { return None };
        let tested = Memory::Texture(&targets.depth_stencil.as_ref()?.view.texture).address();
        self.input_among(|address| address == tested)
    }

    /// Returns the cause of what one call has bound to a slot of its shader.
    fn input_at(&self, call: u32, shader: &Shader, slot: Slot) -> Option<Clue> {
        let place = &shader.slots[usize::from(slot)];
        let resources =
            self.runs[0].command.with_call(call, |call| PassState::resources(call.state, place))?;
        self.input_among(|address| {
            resources.iter().filter_map(Memory::of).any(|memory| memory.address() == address)
        })
    }

    /// Says whether one call has bound a nearest-neighbour sampler to a slot of its shader.
    fn is_nearest(&self, call: u32, shader: &Shader, slot: Slot) -> bool {
        let place = &shader.slots[usize::from(slot)];
        let resources = self.runs[0].command.with_call(call, |call| PassState::resources(call.state, place));
        resources.is_some_and(|resources| resources.iter().any(is_nearest))
    }

    /// With no trace to go by, it takes the first line that this witness can change.
    fn guess(&self) -> Option<Clue> {
        let freedom = self.freedom();
        let in_code = self.shaders.iter().rev().find_map(|shader| {
            let stores =
                |kind| matches!(kind, Kind::Access(access) if access.writes() && access.slot().is_some());
            let span = match freedom {
                Freedom::Rounding if matches!(self.runs[0].outputs[self.output], Output::Words(_)) => {
                    shader.first_span(stores)
                }
                Freedom::Rounding => {
                    shader.outputs.first().map(|port| port.span).or(shader.first_span(stores))
                }
                _ => shader.first_span(|kind| freedom.reaches(kind)),
            };
            Some(self.own(shader, span.filter(Span::is_defined)?, None))
        });
        in_code.or_else(|| self.shaders.last().map(|shader| self.own(shader, shader.entry_span(), None)))
    }
}

fn at(seen: &Seen, place: usize) -> impl Iterator<Item = &Recorded> {
    seen.invocations.iter().filter(move |one| one.place == place)
}

fn slot_read_by(kind: Kind) -> Option<Slot> {
    match kind {
        Kind::Access(Access::Sample(sampling)) => Some(sampling.texture),
        Kind::Access(access) => access.slot(),
        _ => None,
    }
}

fn are_scalars_apart(scalar: Scalar, words: [u32; 2], freedom: Freedom) -> bool {
    match scalar.kind {
        _ if freedom.is_exact() => words[0] != words[1],
        // The halves of an `f64` are no numbers by themselves, and a later value of 32 bits will show the same.
        ScalarKind::Float => {
            scalar.width != 8 && (are_floats_apart(words.map(f32::from_bits)) || is_flushed(words))
        }
        // A large integer is often a float's bits.
        _ => words[0] != words[1] && (words[0].min(words[1]) < 1 << 20 || are_integers_apart(words)),
    }
}
