//! Judges one tile of a render pass.
//!
//! 1. Each sample gets the list of [fragments](super::surfaces) that may cover it.
//! 2. The tests are run with no shader, to find the fragments that may show.
//! 3. Those are shaded.
//! 4. They are merged in order, once for each way in which doubtful edges may fall. Triangles that share
//!    [a seam](crate::precision::seams) cannot all miss, which is what catches a crack.
//! 5. What the device wrote is held to the hull of those.

use fearless_simd::Level;
use smallvec::SmallVec;

use super::Doubt;
use super::explanation::{PixelRecord, Wrong};
use super::interpreter::{Bound, Grade, Writes};
use super::merger::{Arrival, Sample, resolved};
use super::planes::Plane;
use super::render::{Case, Judged};
use super::shading::{Quad, Shading};
use super::surfaces::{Fragment, Fragments, MAX_FRAGMENTS, holds, list_of, spans};
use crate::precision::seams;
use crate::raster::Tile;
use crate::webgpu::render::quads::sample_offset;

/// The most ways of one sample's edges that are followed apart. Further doubts are joined as they come.
const MAX_WAYS: usize = 32;

pub(super) struct TileJudge<'a> {
    case: &'a Case<'a>,
    fragments: Fragments<'a>,
    shading: Shading,
}

/// Whether a fragment's triangle covers the sample, in one way that the edges may fall.
#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Absent,
    Possible,
    Sure,
}

impl<'a> TileJudge<'a> {
    pub fn new(case: &'a Case<'a>) -> Self {
        Self { case, fragments: Fragments::default(), shading: Shading::new() }
    }

    pub fn judge(&mut self, level: Level, tile: &Tile, mut writes: Option<&mut Writes>) -> Judged {
        let (case, [[left, right], [top, bottom]]) = (self.case, tile.span);
        self.fragments.collect(level, case, tile);
        self.shading.quads.clear();
        for origin in (top..=bottom).step_by(2).flat_map(|y| (left..=right).step_by(2).map(move |x| [x, y])) {
            self.find_visible(origin, tile);
        }
        if let Some(writes) = writes.as_deref_mut() {
            writes.is_lost |= self.fragments.lists.iter().any(|list| list.len() > MAX_FRAGMENTS);
        }
        self.shading.shade(case, &self.fragments.surfaces, writes);
        let lost = Vec::from_iter(
            case.draws
                .iter()
                .zip(case.bounds)
                .filter(|(_, bounds)| bounds.is_lost)
                .map(|(draw, _)| spans(case, draw)[0]),
        );
        let mut judged = Judged::default();
        for pixel in (top..=bottom).flat_map(|y| (left..=right).map(move |x| [x, y])) {
            let lists = &self.fragments.lists[list_of(pixel, case.framebuffer.samples)..]
                [..case.framebuffer.samples as usize];
            if lost.iter().any(|span| holds(*span, pixel))
                || lists.iter().any(|list| list.len() > MAX_FRAGMENTS)
            {
                judged.verdict.count(Grade::Unjudged, false);
            } else if case.recorded.is_some()
                || lists.iter().any(|list| !list.is_empty())
                || !self.is_untouched(pixel)
            {
                self.judge_pixel(pixel, lists, &mut judged);
            }
        }
        judged
    }

    fn is_untouched(&self, pixel: [i32; 2]) -> bool {
        let planes = self.case.planes;
        let resolves_alike = |(from, to): (&Option<Plane<'_>>, &Option<Plane<'_>>)| {
            from.as_ref().zip(to.as_ref()).is_none_or(|(from, to)| {
                from.attached.operations.clear.is_some()
                    && from.seen_words(pixel, 0) == to.seen_words(pixel, 0)
            })
        };
        planes.attachments().all(|plane| {
            (0..self.case.framebuffer.samples as usize).all(|sample| plane.is_untouched(pixel, sample))
        }) && planes.colors.iter().zip(&planes.resolves).all(resolves_alike)
    }

    /// Drops the fragments of one quad that can change nothing, and lists for shading those that may show.
    fn find_visible(&mut self, origin: [i32; 2], tile: &Tile) {
        let (case, samples, first_quad) =
            (self.case, self.case.framebuffer.samples as usize, self.shading.quads.len());
        let Fragments { surfaces, lists, .. } = &mut self.fragments;
        let places = (0..4)
            .map(|index| (index, [origin[0] + index as i32 % 2, origin[1] + index as i32 / 2]))
            .filter(|(_, pixel)| holds(tile.span, *pixel));
        for (index, pixel, sample) in
            places.flat_map(|(index, pixel)| (0..samples).map(move |sample| (index, pixel, sample)))
        {
            let list = &mut lists[list_of(pixel, samples as u32) + sample];
            if list.is_empty() || list.len() > MAX_FRAGMENTS {
                continue;
            }
            let (mut held, mut last_opaque, mut may_pass) =
                (case.planes.start(pixel, sample), 0, SmallVec::<[bool; 8]>::new());
            list.retain(|fragment| {
                let surface = &surfaces[fragment.surface as usize];
                let outcome = Arrival { case, surface, fragment, sample, shaded: None }
                    .merge(fragment.is_inside && fragment.is_solid, &mut held);
                if outcome.must_pass && case.is_opaque(surface.candidate.triangle.draw as usize) {
                    last_opaque = may_pass.len();
                }
                let is_kept = outcome.may_pass
                    || outcome.may_write
                    || surface.draw.fragment.as_ref().is_some_and(|bound| bound.shader.has_side_effects());
                may_pass.extend(is_kept.then_some(outcome.may_pass));
                is_kept
            });
            for (place, fragment) in list.iter_mut().enumerate() {
                let (surface, quads) = (&surfaces[fragment.surface as usize], &mut self.shading.quads);
                let shows = may_pass[place] && place >= last_opaque;
                let Some(bound) = surface.draw.fragment.as_ref().filter(|_| {
                    shows || !case.bounds[surface.candidate.triangle.draw as usize].outputs.tests_early
                }) else {
                    continue;
                };
                let wanted = Quad {
                    surface: fragment.surface,
                    origin,
                    sample: (bound.shader.is_per_sample && samples > 1).then_some(sample),
                    ..Quad::default()
                };
                let found = quads[first_quad..]
                    .iter()
                    .position(|quad| (quad.surface, quad.sample) == (wanted.surface, wanted.sample));
                let number = found.map_or(quads.len(), |found| first_quad + found);
                quads.extend(found.is_none().then_some(wanted));
                let [maybe, sure] = &mut quads[number].coverage[index];
                (*maybe, *sure) = (
                    *maybe | 1 << sample,
                    *sure | u8::from(fragment.is_inside && fragment.is_solid) << sample,
                );
                fragment.quad = Some(number as u32);
            }
        }
    }

    /// Each way in which the doubtful edges may fall.
    fn ways(&self, list: &[Fragment], pixel: [i32; 2], sample: usize) -> Vec<SmallVec<[Presence; 8]>> {
        let presence = |fragment: &Fragment| {
            if fragment.is_inside && fragment.is_solid { Presence::Sure } else { Presence::Possible }
        };
        let mut ways = vec![SmallVec::<[_; 8]>::from_iter(list.iter().map(presence))];
        let mut on_an_edge =
            Vec::from_iter((0..list.len()).filter(|&place| list[place].is_solid && !list[place].is_inside));
        let offset = sample_offset(self.case.framebuffer.samples, sample);
        let members = on_an_edge
            .iter()
            .map(|&place| self.fragments.surfaces[list[place].surface as usize].member(pixel, offset));
        let groups = if on_an_edge.len() > 1 { seams::groups_of(members) } else { Vec::new() };
        // Each option gives one of the fragments a presence, and the others another.
        let mut branch = |places: &[usize], options: &[Presence], others: Presence| {
            if ways.len() * places.len() * options.len() <= MAX_WAYS {
                let choices =
                    places.iter().flat_map(|&chosen| options.iter().map(move |&option| (chosen, option)));
                let earlier = std::mem::take(&mut ways);
                for (mut way, (chosen, option)) in
                    earlier.iter().flat_map(|way| choices.clone().map(|choice| (way.clone(), choice)))
                {
                    places
                        .iter()
                        .for_each(|&place| way[place] = if place == chosen { option } else { others });
                    ways.push(way);
                }
            }
        };
        let given = on_an_edge.clone();
        for group in groups {
            let places = Vec::from_iter(
                given
                    .iter()
                    .enumerate()
                    .filter(|(member, _)| group.members >> member & 1 == 1)
                    .map(|(_, &place)| place),
            );
            branch(
                &places,
                &[Presence::Sure],
                if group.exactly_one { Presence::Absent } else { Presence::Possible },
            );
            on_an_edge.retain(|place| !places.contains(place));
        }
        // Followed apart, an edge in front cannot hide what lies behind it and also miss.
        for place in
            on_an_edge.into_iter().filter(|&place| place + 1 < list.len() && self.case.planes.depth.is_some())
        {
            branch(&[place], &[Presence::Sure, Presence::Absent], Presence::Absent);
        }
        ways
    }

    /// What a sample may hold in the end, and whether anything may have written it.
    fn merged(&self, list: &[Fragment], pixel: [i32; 2], sample: usize) -> (Sample, bool) {
        let (start, mut is_written) = (self.case.planes.start(pixel, sample), false);
        let mut follow = |way: &dyn Fn(usize) -> Presence| {
            let mut held = start.clone();
            for (place, fragment) in
                list.iter().enumerate().filter(|(place, _)| way(*place) != Presence::Absent)
            {
                let shaded = fragment.quad.map(|quad| {
                    &self.shading.results[quad as usize][(pixel[1] % 2 * 2 + pixel[0] % 2) as usize]
                });
                let arrival = Arrival {
                    case: self.case,
                    surface: &self.fragments.surfaces[fragment.surface as usize],
                    fragment,
                    sample,
                    shaded,
                };
                is_written |= arrival.merge(way(place) == Presence::Sure, &mut held).may_write;
            }
            held
        };
        let all = if list.iter().all(|fragment| fragment.is_inside && fragment.is_solid) {
            Some(follow(&|_| Presence::Sure))
        } else {
            self.ways(list, pixel, sample).iter().map(|way| follow(&|place| way[place])).reduce(Sample::join)
        };
        (all.unwrap_or(start), is_written)
    }

    fn judge_pixel(&self, pixel: [i32; 2], lists: &[Vec<Fragment>], judged: &mut Judged) {
        let (planes, mut is_written) = (self.case.planes, false);
        let samples = SmallVec::<[Sample; 4]>::from_iter(lists.iter().enumerate().map(|(sample, list)| {
            let (held, may_write) = self.merged(list, pixel, sample);
            is_written |= may_write;
            held
        }));
        let (mut grade, mut wrong) = (None, None);
        let mut hold = |plane: &Plane<'_>, slot: Option<usize>, sample: usize, allowed: [Bound; 4]| {
            let Some(got) = plane.seen(pixel, sample) else {
                // Samples show in their resolve, and the tests in the colours that they let through.
                let unseen = match slot {
                    Some(slot)
                        if planes.resolves[slot].as_ref().is_some_and(|to| to.seen(pixel, 0).is_some()) =>
                    {
                        None
                    }
                    Some(_) => Some(Grade::Unjudged),
                    None => grade.map(|_| Grade::Loose),
                };
                grade = grade.max(unseen.filter(|_| plane.output.is_some()));
                return;
            };
            let format = plane.format;
            grade = grade.max(Some(format.grade(allowed)));
            if wrong.is_none()
                && !(0..4).all(|c| format.codec.bits(c) == 0 || format.allows(allowed[c], got[c]))
            {
                let surface = lists[sample]
                    .last()
                    .or(lists.iter().find_map(|list| list.last()))
                    .map(|last| &self.fragments.surfaces[last.surface as usize]);
                wrong = Some(Wrong::new(plane, slot, (pixel, sample), (got, allowed), surface));
            }
        };
        for (sample, held) in samples.iter().enumerate() {
            for (slot, plane) in planes.colors.iter().enumerate() {
                plane.iter().for_each(|plane| hold(plane, Some(slot), sample, held.colors[slot]));
            }
            planes.depth.iter().for_each(|plane| hold(plane, None, sample, [held.depth; 4]));
            planes.stencil.iter().for_each(|plane| hold(plane, None, sample, [held.stencil; 4]));
        }
        let bounds_of =
            |slot: usize| SmallVec::<[_; 4]>::from_iter(samples.iter().map(|held| held.colors[slot]));
        for (slot, (from, to)) in planes.colors.iter().zip(&planes.resolves).enumerate() {
            let Some((from, to)) = from.as_ref().zip(to.as_ref()) else { continue };
            if self.case.resolved_within.is_some_and(|span| !holds(span, pixel)) {
                hold(to, Some(slot), 0, [Bound::ANY; 4]);
                continue;
            }
            let seen: Option<SmallVec<[_; 4]>> =
                (0..samples.len()).map(|sample| Some(from.seen(pixel, sample)?.map(Bound::exact))).collect();
            hold(to, Some(slot), 0, resolved(to.format, &seen.unwrap_or_else(|| bounds_of(slot))));
        }
        if let Some(slot) = self.case.recorded {
            let allowed = planes.resolves[slot]
                .as_ref()
                .map_or(samples[0].colors[slot], |to| resolved(to.format, &bounds_of(slot)));
            let surface = lists
                .iter()
                .find_map(|list| list.last())
                .map(|last| &self.fragments.surfaces[last.surface as usize]);
            judged.records.push(PixelRecord::new(pixel, allowed, surface, wrong.is_some()));
        }
        if is_written || wrong.is_some() {
            judged.verdict.count(grade.unwrap_or(Grade::Unjudged), wrong.is_some());
            let doubt = match grade {
                _ if wrong.is_some() => Some(Doubt::Wrong),
                Some(Grade::Tight) => None,
                Some(Grade::Loose) => Some(Doubt::Loose),
                _ => Some(Doubt::Unjudged),
            };
            judged
                .verdict
                .doubts
                .extend(doubt.filter(|_| self.case.lists_doubts).map(|doubt| (pixel, doubt)));
        }
        judged.first = judged.first.take().or(wrong);
    }
}
