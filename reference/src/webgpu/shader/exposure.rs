//! Which of a device's freedoms can change a shader's results. A witness of another freedom need not run it.

use naga::{BuiltIn, Span};

use super::code::{Access, Collective, Control, Instruction, Kind, Slot};
use super::{Op, Port, Shader, Signal};

#[derive(Debug, Default)]
pub(crate) struct Exposure {
    /// Whether it computes with floats, or reads their bits.
    pub rounding: bool,
    pub atomics: bool,
    pub subgroups: bool,
    /// Whether it has a `flat, either` input.
    pub provoking_vertex: bool,
    /// The samplers with which it looks texels up.
    pub samplers: Vec<Slot>,
}

impl Kind {
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Access(access) if access.is_atomic())
    }

    pub fn is_of_subgroup(self) -> bool {
        matches!(self, Self::Collective(one) if !matches!(one, Collective::Derivative { .. }))
    }
}

impl Exposure {
    pub(super) fn new<'a>(
        code: impl Iterator<Item = &'a Instruction>,
        inputs: &[Port],
        reinterprets_floats: bool,
    ) -> Self {
        use BuiltIn::{NumSubgroups, SubgroupId, SubgroupInvocationId, SubgroupSize};
        let is_of_subgroup = |port: &Port| {
            matches!(
                port.signal,
                Signal::BuiltIn(NumSubgroups | SubgroupId | SubgroupInvocationId | SubgroupSize)
            )
        };
        let mut this = Self {
            rounding: reinterprets_floats,
            subgroups: inputs.iter().any(is_of_subgroup),
            provoking_vertex: inputs.iter().any(|port| port.sampling == naga::Sampling::Either),
            ..Self::default()
        };
        for instruction in code {
            this.atomics |= instruction.kind.is_atomic();
            this.subgroups |= instruction.kind.is_of_subgroup();
            match instruction.kind {
                Kind::Op(op) => {
                    this.rounding |=
                        op.is_inexact() || matches!(op, Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual)
                }
                Kind::Access(Access::Sample(sampling)) if sampling.gather.is_none() => {
                    this.samplers.push(sampling.sampler)
                }
                _ => {}
            }
        }
        this.samplers.sort_unstable();
        this.samplers.dedup();
        this
    }
}

impl Shader {
    /// Returns the source of the first instruction of some kind.
    pub(crate) fn first_span(&self, is_wanted: impl Fn(Kind) -> bool) -> Option<Span> {
        self.prologue.iter().chain(&self.body).find(|one| is_wanted(one.kind)).map(|one| one.span)
    }

    /// Says whether something reads what the atomic at this source gives.
    pub(crate) fn uses_atomic_at(&self, span: Span) -> bool {
        self.body.iter().any(|one| one.span == span && one.kind.is_atomic() && one.used_results != 0)
    }

    /// Returns the `either` in the declaration of a flat varying. naga keeps no span for it, so the text is searched.
    pub(crate) fn either_span(&self, port: &Port) -> Option<Span> {
        let text = &self.entry_point.module.text;
        let Signal::Location(location) = port.signal else { return None };
        let locations =
            Vec::from_iter(text.match_indices(&format!("location({location})")).map(|(place, _)| place));
        let is_argument = |&place: &usize| {
            text[..place].trim_end().strip_suffix(',').is_some_and(|rest| rest.trim_end().ends_with("flat"))
        };
        let places = text.match_indices("either").map(|(place, _)| place).filter(is_argument);
        let nearest =
            places.min_by_key(|&place| locations.iter().map(|location| location.abs_diff(place)).min())?;
        Some(Span::new(nearest as u32, (nearest + "either".len()) as u32))
    }

    /// Returns the entry point's last statement, for what has no better place.
    pub(crate) fn entry_span(&self) -> Span {
        let module = &self.entry_point.module.ir;
        let entry = module.entry_points.iter().find(|one| one.name == self.entry_point.name);
        let spans = entry.into_iter().flat_map(|entry| entry.function.body.span_iter());
        spans.map(|(_, span)| *span).filter(Span::is_defined).last().unwrap_or(Span::UNDEFINED)
    }

    /// Returns the source of the loop that starts at a line, and whether it only waits: it uses atomics, and stores nothing else.
    pub(crate) fn loop_at(&self, line: u32) -> Option<(Span, bool)> {
        self.body.iter().enumerate().find_map(|(place, end)| {
            let Kind::Control(Control::Repeat(start)) = end.kind else { return None };
            let kinds = || self.body[start.0 as usize..place].iter().map(|one| one.kind);
            let stores =
                |kind| matches!(kind, Kind::Access(access) if access.writes() && !access.is_atomic());
            (self.entry_point.module.line_of(end.span) == Some(line))
                .then(|| (end.span, kinds().any(Kind::is_atomic) && !kinds().any(stores)))
        })
    }
}
