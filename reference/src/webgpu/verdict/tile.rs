//! Judges the [selected](super::comparison) pixels in one tile of a render pass.
//!
//! 1. Each sample gets the list of [fragments](super::surfaces) that may cover it.
//! 2. The tests are run with no shader, to find the fragments that may show.
//! 3. Those are shaded.
//! 4. They are merged in order, once for each way in which doubtful edges may fall. Triangles that share
//!    [a seam](crate::precision::seams) cannot all miss, which is what catches a crack.
//! 5. What the device wrote is held to the hull of those.
//! 6. Lines and points are held to [the gap rule](super::gaps).

use fearless_simd::Level;
use smallvec::SmallVec;

use super::Class;
use super::blender::resolved;
use super::comparison::Selection;
use super::explanation::{PixelRecord, Wrong};
use super::gaps::{Absences, Section};
use super::interpreter::{Bound, Certainty, Grade, Writes};
use super::merger::{Arrival, Sample};
use super::planes::Plane;
use super::render::{Case, Judged};
use super::shading::{Quad, Shading};
use super::surfaces::{Fragment, Fragments, MAX_FRAGMENTS, Surface, list_of};
use super::viewport::{DrawArea, PixelSpan};
use crate::precision::seams;
use crate::raster::Tile;
use crate::raster::sample_offset;

/// The most ways of one sample's edges that are followed apart. Further doubts are joined as they come.
const MAX_WAYS: usize = 32;
/// The gap rule merges a sample again for each of its fragments, so it leaves out a sample that has more.
const MAX_FRAGMENTS_FOR_GAPS: usize = 128;

pub(super) struct TileJudge<'a> {
    case: &'a Case<'a>,
    fragments: Fragments<'a>,
    shading: Shading,
}

/// A value that is out of its range.
struct Mismatch<'a> {
    plane: &'a Plane<'a>,
    /// Among the colours, if it is one.
    slot: Option<usize>,
    sample: usize,
    got: [u32; 4],
    allowed: [Bound; 4],
}

/// One way in which a sample's doubtful edges may fall: whether each fragment's triangle then covers it.
type Way = SmallVec<[Certainty; 8]>;

/// One of some fragments is chosen to cover a sample or not, and the others then do something else.
struct Choice<'a> {
    /// In the sample's list.
    places: &'a [usize],
    chosen: &'a [Certainty],
    others: Certainty,
}

impl Choice<'_> {
    /// Splits each way into one for each outcome, unless that would make too many.
    fn split(&self, ways: &mut Vec<Way>) {
        if ways.len() * self.places.len() * self.chosen.len() > MAX_WAYS {
            return;
        }
        for mut way in std::mem::take(ways) {
            for &chosen_place in self.places {
                for &covers in self.chosen {
                    for &place in self.places {
                        way[place] = if place == chosen_place { covers } else { self.others };
                    }
                    ways.push(way.clone());
                }
            }
        }
    }
}

impl<'a> TileJudge<'a> {
    pub fn new(case: &'a Case<'a>) -> Self {
        Self { case, fragments: Fragments::default(), shading: Shading::new() }
    }

    pub fn judge(&mut self, level: Level, tile: &Tile, mut writes: Option<&mut Writes>) -> Judged {
        let case = self.case;
        let [[left, right], [top, bottom]] = tile.span;
        let selection = case.comparison.map_or(Selection::ALL, |comparison| comparison.selection_in(tile));
        if !selection.meets(PixelSpan(tile.span)) {
            return Judged::default();
        }
        self.fragments.collect(level, case, tile, &selection);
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
                .map(|(draw, _)| DrawArea::new(case, draw).possible),
        );
        let mut judged = Judged::default();
        let pixels = (top..=bottom).flat_map(|y| (left..=right).map(move |x| [x, y]));
        for pixel in pixels.filter(|&pixel| selection.holds(pixel)) {
            let lists = &self.fragments.lists[list_of(pixel, case.framebuffer.samples)..]
                [..case.framebuffer.samples as usize];
            if lost.iter().any(|span| span.holds(pixel))
                || lists.iter().any(|list| list.len() > MAX_FRAGMENTS)
            {
                self.count(pixel, Some(Class::Unjudged), &mut judged);
            } else if case.recorded.is_some()
                || lists.iter().any(|list| !list.is_empty())
                || !self.is_untouched(pixel)
            {
                self.judge_pixel(pixel, lists, &mut judged);
            } else {
                self.count(pixel, None, &mut judged);
            }
        }
        judged.absences.end_tile(PixelSpan(tile.span));
        judged
    }

    /// `by_range` is the class that the pixel's range gives it, unless nothing writes it.
    fn count(&self, pixel: [i32; 2], by_range: Option<Class>, judged: &mut Judged) {
        let class = self.case.comparison.map_or(by_range, |comparison| comparison.class_of(pixel, by_range));
        if let Some(class) = class {
            judged.verdict.count_pixel(class, self.case.lists_doubts.then_some(pixel));
        }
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
        let first_quad = self.shading.quads.len();
        for [right, down] in [[0, 0], [1, 0], [0, 1], [1, 1]] {
            let pixel = [origin[0] + right, origin[1] + down];
            if PixelSpan(tile.span).holds(pixel) {
                for sample in 0..self.case.framebuffer.samples as usize {
                    self.find_visible_at(pixel, sample, first_quad);
                }
            }
        }
    }

    /// The same for one sample. The quads that are listed from `first_quad` on all hold its pixel.
    fn find_visible_at(&mut self, pixel: [i32; 2], sample: usize, first_quad: usize) {
        let case = self.case;
        let Fragments { surfaces, lists, .. } = &mut self.fragments;
        let list = &mut lists[list_of(pixel, case.framebuffer.samples) + sample];
        if list.is_empty() || list.len() > MAX_FRAGMENTS {
            return;
        }

        let mut held = case.planes.start(pixel, sample);
        // For each fragment that is kept.
        let mut may_pass = SmallVec::<[bool; 8]>::new();
        let mut last_opaque = 0;
        list.retain(|fragment| {
            let surface = &surfaces[fragment.surface as usize];
            let arrival = Arrival { case, surface, fragment, sample, shaded: None };
            let outcome = arrival.merge(fragment.covers(), &mut held);
            if outcome.passes == Certainty::Always && case.is_opaque(surface.draw_index()) {
                last_opaque = may_pass.len();
            }
            let has_side_effects =
                surface.draw.fragment.as_ref().is_some_and(|bound| bound.shader.has_side_effects());
            let is_kept = outcome.passes.may_hold() || outcome.may_write || has_side_effects;
            if is_kept {
                may_pass.push(outcome.passes.may_hold());
            }
            is_kept
        });

        let quads = &mut self.shading.quads;
        for (place, fragment) in list.iter_mut().enumerate() {
            let surface = &surfaces[fragment.surface as usize];
            let Some(bound) = &surface.draw.fragment else { continue };
            let may_show = may_pass[place] && place >= last_opaque;
            if !may_show && case.bounds[surface.draw_index()].outputs.tests_early {
                continue;
            }
            let shaded_sample =
                (bound.shader.is_per_sample && case.framebuffer.samples > 1).then_some(sample);
            let is_its_quad = |quad: &Quad| quad.surface == fragment.surface && quad.sample == shaded_sample;
            let number = match quads[first_quad..].iter().position(is_its_quad) {
                Some(found) => first_quad + found,
                None => {
                    let origin = pixel.map(|at| at & !1);
                    quads.push(Quad {
                        surface: fragment.surface,
                        origin,
                        sample: shaded_sample,
                        ..Quad::default()
                    });
                    quads.len() - 1
                }
            };
            let covers = &mut quads[number].covers[index_in_quad(pixel)];
            *covers = fragment.covers().max(*covers);
            quads[number].is_in_doubt |= case.comparison.is_none_or(|comparison| !comparison.is_near(pixel));
            fragment.quad = Some(number as u32);
        }
    }

    fn surface_of(&self, fragment: &Fragment) -> &Surface<'a> {
        &self.fragments.surfaces[fragment.surface as usize]
    }

    /// Each way in which the doubtful edges may fall.
    fn ways(&self, list: &[Fragment], pixel: [i32; 2], sample: usize) -> Vec<Way> {
        let mut ways = vec![list.iter().map(Fragment::covers).collect()];
        let on_an_edge =
            Vec::from_iter((0..list.len()).filter(|&place| list[place].is_solid && !list[place].is_inside));
        let offset = sample_offset(self.case.framebuffer.samples, sample);
        let members =
            on_an_edge.iter().map(|&place| self.surface_of(&list[place]).seam_member(pixel, offset));
        let groups = if on_an_edge.len() > 1 { seams::groups_of(members) } else { Vec::new() };

        let mut on_no_seam = on_an_edge.clone();
        for group in groups {
            let in_group = (0..on_an_edge.len()).filter(|&member| group.holds(member));
            let places = Vec::from_iter(in_group.map(|member| on_an_edge[member]));
            let others = if group.exactly_one { Certainty::Never } else { Certainty::Maybe };
            Choice { places: &places, chosen: &[Certainty::Always], others }.split(&mut ways);
            on_no_seam.retain(|place| !places.contains(place));
        }
        if self.case.planes.depth.is_some() {
            // Followed apart, an edge in front cannot hide what lies behind it and also miss.
            for place in on_no_seam.into_iter().filter(|&place| place + 1 < list.len()) {
                let chosen = &[Certainty::Always, Certainty::Never];
                Choice { places: &[place], chosen, others: Certainty::Never }.split(&mut ways);
            }
        }
        ways
    }

    /// What a sample may hold in the end, and whether anything may have written it.
    fn merged(&self, list: &[Fragment], pixel: [i32; 2], sample: usize) -> (Sample, bool) {
        let start = self.case.planes.start(pixel, sample);
        let mut is_written = false;
        let mut follow = |covers: &dyn Fn(usize) -> Certainty| {
            let mut held = start.clone();
            for (place, fragment) in list.iter().enumerate() {
                let shaded =
                    fragment.quad.map(|quad| &self.shading.results[quad as usize][index_in_quad(pixel)]);
                let arrival =
                    Arrival { case: self.case, surface: self.surface_of(fragment), fragment, sample, shaded };
                is_written |= arrival.merge(covers(place), &mut held).may_write;
            }
            held
        };
        let held = if list.iter().all(|fragment| fragment.covers() == Certainty::Always) {
            follow(&|_| Certainty::Always)
        } else {
            let ways = self.ways(list, pixel, sample);
            let outcomes = ways.iter().map(|way| follow(&|place| way[place]));
            outcomes.reduce(Sample::join).expect("there is always one way")
        };
        (held, is_written)
    }

    /// Holds each sample of each attachment to its range, and each resolve. Returns the worst grade, and the first
    /// value that is out of range.
    fn compare(&self, pixel: [i32; 2], samples: &[Sample]) -> (Option<Grade>, Option<Mismatch<'a>>) {
        let planes = self.case.planes;
        let mut grade = None;
        let mut wrong = None;
        let mut hold = |plane: &'a Plane<'a>, slot: Option<usize>, sample: usize, allowed: [Bound; 4]| {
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
                wrong = Some(Mismatch { plane, slot, sample, got, allowed });
            }
        };
        for (sample, held) in samples.iter().enumerate() {
            for (slot, plane) in planes.colors.iter().enumerate() {
                if let Some(plane) = plane {
                    hold(plane, Some(slot), sample, held.colors[slot]);
                }
            }
            if let Some(plane) = &planes.depth {
                hold(plane, None, sample, [held.depth; 4]);
            }
            if let Some(plane) = &planes.stencil {
                hold(plane, None, sample, [held.stencil; 4]);
            }
        }
        for (slot, (from, to)) in planes.colors.iter().zip(&planes.resolves).enumerate() {
            let Some((from, to)) = from.as_ref().zip(to.as_ref()) else { continue };
            if self.case.resolved_within.is_some_and(|span| !span.holds(pixel)) {
                hold(to, Some(slot), 0, [Bound::ANY; 4]);
                continue;
            }
            let seen: Option<SmallVec<[_; 4]>> =
                (0..samples.len()).map(|sample| Some(from.seen(pixel, sample)?.map(Bound::exact))).collect();
            hold(to, Some(slot), 0, resolved(to.format, &seen.unwrap_or_else(|| colors_of(samples, slot))));
        }
        (grade, wrong)
    }

    /// A sample's list, if the fragment at this place is the one with which the section's primitive covers it.
    ///
    /// The primitive covers it only once. If its other fragments stayed, they might hide this one and yet not show.
    fn covered_by(&self, list: &[Fragment], place: usize, section: &Section) -> SmallVec<[Fragment; 8]> {
        let mut covered = SmallVec::new();
        for (other_place, other) in list.iter().enumerate() {
            if other_place == place {
                covered.push(Fragment { is_inside: true, is_solid: true, ..*other });
            } else if !section.is_of(self.surface_of(other)) {
                covered.push(*other);
            }
        }
        covered
    }

    /// Notes each line and point that cannot have covered one of the pixel's samples. Returns whether the gap rule
    /// bounds the pixel.
    fn find_absences(
        &self,
        pixel: [i32; 2],
        lists: &[Vec<Fragment>],
        samples: &[Sample],
        absences: &mut Absences,
    ) -> bool {
        let mut is_bounded = false;
        for (sample, list) in
            lists.iter().enumerate().filter(|(_, list)| list.len() <= MAX_FRAGMENTS_FOR_GAPS)
        {
            // A primitive has a fragment for each of its triangles that may cover the sample, and any of them will do.
            let mut sections = SmallVec::<[(Section, bool); 4]>::new();
            for (place, fragment) in list.iter().enumerate().filter(|(_, one)| one.covers().may_fail()) {
                let Some(section) = Section::of(self.case, self.surface_of(fragment), pixel, sample) else {
                    continue;
                };
                let covered = self.covered_by(list, place, &section);
                let mut supposed = SmallVec::<[Sample; 4]>::from(samples);
                supposed[sample] = self.merged(&covered, pixel, sample).0;
                let (grade, mismatch) = self.compare(pixel, &supposed);
                is_bounded |= mismatch.is_some() || grade.is_some_and(|grade| grade != Grade::Unjudged);
                match sections.iter_mut().find(|(known, _)| *known == section) {
                    Some((_, is_absent)) => *is_absent &= mismatch.is_some(),
                    None => sections.push((section, mismatch.is_some())),
                }
            }
            for (section, _) in sections.into_iter().filter(|(_, is_absent)| *is_absent) {
                absences.add(section);
            }
        }
        is_bounded
    }

    /// Merges and compares a pixel's samples, and counts the pixel once.
    fn judge_pixel(&self, pixel: [i32; 2], lists: &[Vec<Fragment>], judged: &mut Judged) {
        let planes = self.case.planes;
        let mut is_written = false;
        let samples = SmallVec::<[Sample; 4]>::from_iter(lists.iter().enumerate().map(|(sample, list)| {
            let (held, may_write) = self.merged(list, pixel, sample);
            is_written |= may_write;
            held
        }));
        let last_surface = || lists.iter().find_map(|list| list.last()).map(|last| self.surface_of(last));
        let (mut grade, mismatch) = self.compare(pixel, &samples);
        let is_equal = self.case.comparison.is_some_and(|comparison| comparison.is_equal(pixel));
        let wrong = mismatch.filter(|_| !is_equal).map(|Mismatch { plane, slot, sample, got, allowed }| {
            let surface = lists[sample].last().map(|last| self.surface_of(last)).or_else(last_surface);
            Wrong::new(plane, slot, pixel, sample, got, allowed, surface)
        });
        if wrong.is_none() && self.find_absences(pixel, lists, &samples, &mut judged.absences) {
            grade = grade.min(Some(Grade::Loose));
        }
        if let Some(slot) = self.case.recorded {
            let allowed = planes.resolves[slot]
                .as_ref()
                .map_or(samples[0].colors[slot], |to| resolved(to.format, &colors_of(&samples, slot)));
            judged.records.push(PixelRecord::new(pixel, allowed, last_surface(), wrong.is_some()));
        }
        let by_range = match wrong {
            Some(_) => Some(Class::Wrong),
            None => is_written.then(|| grade.map_or(Class::Unjudged, Class::from)),
        };
        self.count(pixel, by_range, judged);
        judged.first = judged.first.take().or(wrong);
    }
}

fn colors_of(samples: &[Sample], slot: usize) -> SmallVec<[[Bound; 4]; 4]> {
    samples.iter().map(|held| held.colors[slot]).collect()
}

/// A quad's pixels are counted row by row.
fn index_in_quad([x, y]: [i32; 2]) -> usize {
    (y % 2 * 2 + x % 2) as usize
}
