//! Judges a render pass: bounds its draws, bins them, and hands each [tile](super::tile) to a worker.

use fearless_simd::Level;
use rayon::prelude::*;
use viewproof_base::Size;
use wgpu_types::ColorWrites;

use super::comparison::Comparison;
use super::draws::{self, DrawBounds};
use super::expected::Expected;
use super::explanation::{self, PixelRecord, Wrong};
use super::gaps::{self, Absences};
use super::inputs::SAMPLE_DISTANCE;
use super::interpreter::{Format, Writes};
use super::planes::Planes;
use super::stores::Stored;
use super::tile::TileJudge;
use super::viewport::{PixelSpan, with_viewports_of};
use super::{PassVerdict, Seen, Wanted};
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
    /// With none, every pixel is bounded.
    pub comparison: Option<&'a Comparison>,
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
    let mut calls = Vec::new();
    PassState::of_view(view_index).walk(commands, &mut |state, command| {
        calls.extend(command.calls().into_iter().map(|call| (state.clone(), call)));
    });
    let numbered = calls.par_iter().enumerate();
    let outcomes: Vec<_> = numbered
        .map(|(number, (state, call))| draws::bound(profile, state, call, number as u32, size))
        .collect();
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

/// A render pass, with what a device and the reference made of it.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub targets: &'a RenderTargets,
    pub commands: &'a [PassCommand],
    pub seen: &'a Seen,
    pub expected: Option<&'a Expected>,
}

pub(super) fn judge(
    level: Level,
    profile: &Profile,
    pass: Pass<'_>,
    wanted: Wanted,
) -> Result<PassVerdict, ExecutionError> {
    let Pass { targets, seen, expected, .. } = pass;
    // What is no attachment is a buffer or a texture that shaders store to.
    let attachments = targets.outputs();
    let is_attachment = |output: &Output| attachments.iter().any(|(own, _)| own.is(output));
    let stored = &Vec::from_iter(seen.iter().filter(|(output, _)| !is_attachment(output)).cloned());
    let is_multiview = targets.views().count() > 1;
    if is_multiview && !stored.is_empty() {
        // A device may share one invocation among views, so nothing says how often a store is made.
        return Ok(PassVerdict::of_unknown(seen));
    }
    let stored = Stored { profile, seen: stored, expected, holds_floats: &|_| false };
    let pass = Pass { commands: &with_viewports_of(profile, pass.commands), ..pass };
    let mut verdict = PassVerdict::default();
    for view_index in targets.views() {
        let cause = wanted.cause && verdict.wrong == 0;
        let mut own = judge_view(level, pass, stored, view_index, Wanted { cause, ..wanted })?;
        if targets.multiview_mask.is_some() {
            own.failure = own.failure.map(|failure| format!("in view {view_index}, {failure}"));
        }
        verdict.add(own);
    }
    Ok(verdict)
}

impl Pass<'_> {
    fn has_lines_or_points(&self) -> bool {
        let mut has_them = false;
        PassState::default().walk(self.commands, &mut |state, _| {
            has_them |=
                matches!(state.render_pipeline, Some(Ok(one)) if !one.primitive.topology.is_triangles());
        });
        has_them
    }

    /// Counts the pixels that were not selected, and those that were drawn with what they held already.
    fn count_the_rest(&self, comparison: &Comparison, lists_doubts: bool, verdict: &mut PassVerdict) {
        comparison.count_the_rest(lists_doubts, verdict);
        // The reference's count is that of all views together.
        let shaded =
            self.expected.filter(|_| self.targets.views().count() == 1).map_or(0, |one| one.shaded_pixels);
        verdict.count_many(comparison.best(), shaded.saturating_sub(verdict.written));
    }
}

fn judge_view(
    level: Level,
    pass: Pass<'_>,
    stored: Stored<'_>,
    view_index: u32,
    wanted: Wanted,
) -> Result<PassVerdict, ExecutionError> {
    let Pass { targets, commands, seen, expected } = pass;
    let profile = stored.profile;
    let framebuffer = &Framebuffer::new(targets, view_index)?;
    let planes = &Planes::new(profile, targets, framebuffer, seen, expected);
    let has_stores = !stored.seen.is_empty();
    let mut comparison = expected.and_then(|_| Comparison::new(planes, framebuffer.size));
    if let Some(comparison) = &mut comparison {
        if has_stores {
            // Any fragment may be the one that makes a store.
            comparison.select_all();
        } else if !comparison.select_differences(pass.has_lines_or_points()) {
            let mut verdict = PassVerdict::default();
            pass.count_the_rest(comparison, wanted.doubts, &mut verdict);
            return Ok(verdict);
        }
    }

    let (draws, bounds) = bound_draws(profile, commands, framebuffer.size, view_index)?;
    let bins = bin(level, profile, framebuffer, &draws, &bounds);
    let case = Case {
        profile,
        framebuffer,
        planes,
        draws: &draws,
        bounds: &bounds,
        bins: &bins,
        volume: Volume::new(framebuffer.size, [0.0; 2]),
        comparison: None,
        resolved_within: last_scissor(commands).filter(|_| profile.has(Quirk::ScissorsResolves)),
        left_out: None,
        recorded: None,
        lists_doubts: wanted.doubts,
    };
    let mut writes = has_stores.then(|| Writes::new(0, true));
    let mut judged = judge_tiles(level, &Case { comparison: comparison.as_ref(), ..case }, writes.as_mut());
    if judged.verdict.wrong > 0 && comparison.as_mut().is_some_and(Comparison::select_roundings) {
        judged = judge_tiles(level, &Case { comparison: comparison.as_ref(), ..case }, None);
    }
    gaps::report(&case, &mut judged);
    let Judged { mut verdict, first, .. } = judged;
    if let Some(comparison) = &comparison {
        pass.count_the_rest(comparison, wanted.doubts, &mut verdict);
    }
    verdict.failure = first.map(|first| explanation::of(level, &case, first, wanted.cause && !has_stores));
    if let Some(mut writes) = writes {
        let is_unfollowed = |(draw, bounds): (&ShadedDraw, &DrawBounds)| {
            bounds.is_lost || draw.pipeline.vertex.has_side_effects()
        };
        writes.is_lost |= draws.iter().zip(&bounds).any(is_unfollowed);
        if writes.is_lost
            && draws.iter().flat_map(|draw| &draw.fragment).any(|bound| bound.shader.reads_what_is_writable())
        {
            // The colours may depend on what was stored, so their ranges do not hold either.
            let PassVerdict { written, confirmed, .. } = verdict;
            verdict =
                PassVerdict { written, confirmed, unjudged: written - confirmed, ..PassVerdict::default() };
        }
        verdict.add(stored.judge(&writes, &|_| "a fragment".into()));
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
