//! Judges a render pass: bounds its draws, bins them, and hands each [tile](super::tile) to a worker.

use fearless_simd::Level;
use rayon::prelude::*;
use viewproof_base::Size;
use wgpu_types::ColorWrites;

use super::draws::{self, DrawBounds};
use super::explanation::{self, PixelRecord, Wrong};
use super::gaps::{self, Absences};
use super::inputs::SAMPLE_DISTANCE;
use super::interpreter::{Format, Writes};
use super::planes::Planes;
use super::tile::TileJudge;
use super::viewport::{PixelSpan, with_viewports_of};
use super::{PassVerdict, Seen, Wanted, stores};
use crate::precision::errors::DEPTH_MARGIN;
use crate::precision::{Profile, Quirk};
use crate::raster::{Bins, Dilation, TILE, Tile, TriangleRun, Volume};
use crate::webgpu::command::{Output, PassCommand, PassState, RenderTargets};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::render::attachments::Framebuffer;
use crate::webgpu::render::draw::ShadedDraw;

/// What all tiles of a pass share.
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub profile: &'a Profile,
    pub framebuffer: &'a Framebuffer<'a>,
    pub planes: &'a Planes<'a>,
    pub draws: &'a [ShadedDraw],
    pub bounds: &'a [DrawBounds],
    pub bins: &'a Bins,
    pub volume: Volume,
    /// The pixels that the device resolves, if that may not be all.
    pub resolved_within: Option<PixelSpan>,
    /// The number of a draw to do without, to see whether the device did.
    pub left_out: Option<u32>,
    /// The colour slot whose ranges are kept for each pixel.
    pub recorded: Option<usize>,
    pub lists_doubts: bool,
}

impl<'a> Case<'a> {
    pub fn depth_format(&self) -> Option<Format<'a>> {
        self.planes.depth.as_ref().map(|plane| plane.format)
    }

    pub fn color_format(&self, slot: usize) -> Option<Format<'a>> {
        self.planes.colors.get(slot)?.as_ref().map(|plane| plane.format)
    }

    /// Whether a fragment of this draw that passes hides every earlier colour.
    pub fn is_opaque(&self, draw: usize) -> bool {
        let targets = &self.draws[draw].pipeline.targets;
        let outputs = &self.bounds[draw].outputs;
        let replaces = |slot: usize| {
            let target = targets.get(slot).and_then(Option::as_ref);
            target.is_some_and(|target| {
                target.blend.is_none()
                    && target.write_mask == ColorWrites::ALL
                    && outputs.colors[slot][0].is_some()
            })
        };
        (0..self.planes.colors.len()).all(|slot| self.planes.colors[slot].is_none() || replaces(slot))
    }

    /// With the sample that lies farthest to the side, for the error terms.
    pub fn error_volume(&self) -> Volume {
        Volume {
            sample: if self.framebuffer.samples > 1 { [SAMPLE_DISTANCE, 0.0] } else { [0.0; 2] },
            ..self.volume
        }
    }
}

/// What some tiles hold.
#[derive(Default)]
pub(super) struct Judged {
    pub verdict: PassVerdict,
    pub first: Option<Wrong>,
    pub records: Vec<PixelRecord>,
    pub absences: Absences,
}

impl Judged {
    fn and(mut self, mut other: Self) -> Self {
        self.verdict.add(other.verdict);
        self.records.append(&mut other.records);
        self.absences.append(other.absences);
        let both = self.first.into_iter().chain(other.first);
        Self { first: both.min_by_key(|wrong| [wrong.pixel[1], wrong.pixel[0]]), ..self }
    }
}

/// Runs each draw's vertex shader on ranges. The two lists are in step.
fn bound_draws(
    profile: &Profile,
    commands: &[PassCommand],
    size: Size,
    view_index: u32,
) -> Result<(Vec<ShadedDraw>, Vec<DrawBounds>), ExecutionError> {
    let mut outcomes = Vec::new();
    PassState::of_view(view_index).walk(commands, &mut |state, command| {
        for call in command.calls() {
            let number = outcomes.len() as u32;
            outcomes.push(draws::bound(profile, state, &call, number, size));
        }
    });
    outcomes.into_iter().filter_map(Result::transpose).collect()
}

/// Lists each triangle in every tile that some device may draw it in.
fn bin(
    level: Level,
    profile: &Profile,
    framebuffer: &Framebuffer<'_>,
    draws: &[ShadedDraw],
    bounds: &[DrawBounds],
) -> Bins {
    debug_assert_eq!(draws.len(), bounds.len());
    let volume = Volume::new(framebuffer.size, [0.0; 2]);
    // The binner tests centres, and a sample lies within half a pixel of one.
    let to_samples = if framebuffer.samples > 1 { 0.5 } else { 0.0 };
    let mut runs = Vec::new();
    let mut dilations = Vec::new();
    for (index, (draw, bounds)) in (0..).zip(draws.iter().zip(bounds)) {
        let dilation = bounds.error(draw, bounds.vertices(), volume, profile).dilation();
        dilations.push(Dilation { fixed: dilation.fixed + to_samples, ..dilation });
        runs.push(TriangleRun::whole(index, if bounds.is_lost { 0 } else { draw.triangles.len() as u32 }));
    }
    let mut bins = Bins::default();
    bins.fill(level, (draws, &[runs]), Volume { depth_margin: DEPTH_MARGIN, ..volume }, Some(&dilations));
    bins
}

pub(super) fn judge(
    level: Level,
    profile: &Profile,
    targets: &RenderTargets,
    commands: &[PassCommand],
    seen: &Seen,
    wanted: Wanted,
) -> Result<PassVerdict, ExecutionError> {
    // What is no attachment is a buffer or a texture that shaders store to.
    let attachments = targets.outputs();
    let is_attachment = |output: &Output| attachments.iter().any(|(own, _)| own.is(output));
    let stored = Vec::from_iter(seen.iter().filter(|(output, _)| !is_attachment(output)).cloned());
    if targets.views().count() > 1 && !stored.is_empty() {
        // A device may share one invocation among views, so nothing says how often a store is made.
        return Ok(PassVerdict::of_unknown(seen));
    }
    let commands = &*with_viewports_of(profile, commands);
    let pass = Pass { targets, commands, seen, stored: &stored };
    let mut verdict = PassVerdict::default();
    for view_index in targets.views() {
        let cause = wanted.cause && verdict.wrong == 0;
        let mut own = judge_view(level, profile, pass, view_index, Wanted { cause, ..wanted })?;
        if targets.multiview_mask.is_some() {
            own.failure = own.failure.map(|failure| format!("in view {view_index}, {failure}"));
        }
        verdict.add(own);
    }
    Ok(verdict)
}

/// A render pass, with what a device made of it.
#[derive(Clone, Copy)]
struct Pass<'a> {
    targets: &'a RenderTargets,
    commands: &'a [PassCommand],
    seen: &'a Seen,
    /// The part of that which shaders store to.
    stored: &'a Seen,
}

fn judge_view(
    level: Level,
    profile: &Profile,
    Pass { targets, commands, seen, stored }: Pass<'_>,
    view_index: u32,
    wanted: Wanted,
) -> Result<PassVerdict, ExecutionError> {
    let framebuffer = &Framebuffer::new(targets, view_index)?;
    let (draws, bounds) = bound_draws(profile, commands, framebuffer.size, view_index)?;
    let planes = &Planes::new(profile, targets, framebuffer, seen);
    let bins = bin(level, profile, framebuffer, &draws, &bounds);
    let case = Case {
        profile,
        framebuffer,
        planes,
        draws: &draws,
        bounds: &bounds,
        bins: &bins,
        volume: Volume::new(framebuffer.size, [0.0; 2]),
        resolved_within: last_scissor(commands).filter(|_| profile.has(Quirk::ScissorsResolves)),
        left_out: None,
        recorded: None,
        lists_doubts: wanted.doubts,
    };

    let mut writes = (!stored.is_empty()).then(|| Writes::new(0, true));
    let mut judged = judge_tiles(level, &case, writes.as_mut());
    gaps::report(&case, &mut judged);
    let Judged { mut verdict, first, .. } = judged;
    verdict.failure =
        first.map(|first| explanation::of(level, &case, first, wanted.cause && writes.is_none()));
    if let Some(mut writes) = writes {
        let is_unfollowed = |(draw, bounds): (&ShadedDraw, &DrawBounds)| {
            bounds.is_lost || draw.pipeline.vertex.has_side_effects()
        };
        writes.is_lost |= draws.iter().zip(&bounds).any(is_unfollowed);
        if writes.is_lost
            && draws.iter().flat_map(|draw| &draw.fragment).any(|bound| bound.shader.reads_what_is_writable())
        {
            return Ok(PassVerdict::of_unknown(seen));
        }
        verdict.add(stores::judge_writes(profile, &writes, stored, &|_| "a fragment".into()));
    }
    Ok(verdict)
}

/// The scissor of the last draw, since the driver is given state only as it is used.
fn last_scissor(commands: &[PassCommand]) -> Option<PixelSpan> {
    let mut last = None;
    PassState::default().walk(commands, &mut |state, command| {
        if matches!(command, PassCommand::Draw(_) | PassCommand::DrawIndirect(_)) {
            last = state.dynamic.scissor;
        }
    });
    last.map(|[x, y, width, height]| {
        PixelSpan([[x, x + width], [y, y + height]].map(|[first, end]| [first as i32, end as i32 - 1]))
    })
}

/// Judges the tiles in parallel, or in turn if shaders store to `writes`.
pub(super) fn judge_tiles<'a>(level: Level, case: &'a Case<'a>, mut writes: Option<&mut Writes>) -> Judged {
    let size = case.framebuffer.size;
    let tiles = Vec::from_iter(
        (0..size.height().div_ceil(TILE[1] as u32) as usize).flat_map(|row| Tile::row(size, row)),
    );
    let start = || TileJudge::new(case);
    if writes.is_some() {
        let mut judge = start();
        return tiles
            .iter()
            .map(|tile| judge.judge(level, tile, writes.as_deref_mut()))
            .fold(Judged::default(), Judged::and);
    }
    tiles
        .par_iter()
        .map_init(start, |judge, tile| judge.judge(level, tile, None))
        .reduce(Judged::default, Judged::and)
}
