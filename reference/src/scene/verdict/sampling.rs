//! The values that a texture unit may return.
//!
//! A filtered value is bilinear between texel centres and linear between mip levels. Its extremes over a box
//! therefore lie at the box's corners, at the texel centres inside it, and at the whole levels inside its range.

use viewproof_core::model::Filter;

use crate::number::{Interval, Lanes, NonNegative, Number, Signed, each};
use crate::precision::Profile;
use crate::precision::filter::{self, Ends};
use crate::precision::fragment::InterpolationError;
use crate::precision::lod::last_magnified_level;
use crate::precision::texel::{Channel, srgb_decoding_error};
use crate::raster::Varying;
use crate::scene::texture::{FULL, Texels, nearest};

/// A box of more cells than this a side gets the extremes of the whole texture.
const MAX_CELLS: f32 = 8.0;

type Texel<L> = [Interval<L>; 4];

/// Where a texture may be read.
pub(super) struct Lookup<L: Lanes> {
    pub uv: [Interval<L>; 2],
    /// The step between pixels, in texels of the full-size level.
    pub footprint: Interval<L>,
    /// The lanes that matter. The others must not lengthen the loops.
    pub active: L::Mask,
}

impl<L: Lanes> Lookup<L> {
    /// With the first two of `varyings` as its coordinates.
    #[inline(always)]
    pub fn new(
        texels: &Texels,
        varyings: &[Varying<L>],
        error: &InterpolationError<L>,
        profile: &Profile,
        active: L::Mask,
    ) -> Self {
        let uv = each!(axis in 2 => error.range(&varyings[axis], true));
        let length = texels.footprint_squared(&each!(axis in 2 => error.slopes(&varyings[axis]))).sqrt();
        let [width, height] = texels.full_size();
        let coordinates = uv[0].high.abs().scale(width) + uv[1].high.abs().scale(height);
        Self { uv, footprint: error.footprint(length, coordinates, profile), active }
    }
}

#[inline(always)]
pub(super) fn sample<L: Lanes>(
    texels: &Texels,
    lookup: &Lookup<L>,
    profile: &Profile,
) -> [NonNegative<L>; 4] {
    let sampler = texels.sampler;
    let zero = lookup.footprint.low.constant(0.0);
    let lod =
        if texels.needs_lod() { profile.level_of_length(lookup.footprint) } else { Interval::exact(zero) };
    let mut levels = lod.clamp(0.0, texels.last_level());
    if sampler.mip == Some(Filter::Nearest) {
        levels = Interval::new(levels.low.offset(0.5).floor(), levels.high.offset(0.5).floor());
    }
    let switch = match sampler.mip {
        Some(_) => last_magnified_level(sampler.magnify == Filter::Linear, sampler.minify == Filter::Linear),
        None => 0.0,
    };
    let magnified = lookup.active & lod.low.at_most(zero.offset(switch));
    let same_filter = sampler.magnify == sampler.minify;
    let minified = if same_filter { lookup.active } else { lookup.active & zero.below(lod.high) };

    let [mut texel, mut extremes] = [[Interval::empty(zero); 4]; 2];
    let uses = [(sampler.minify, minified, levels), (sampler.magnify, magnified, Interval::exact(zero))];
    for &(filter, active, levels) in &uses[..if same_filter { 1 } else { 2 }] {
        if L::any(active) {
            Interval::admit(
                &mut texel,
                active,
                over_levels(texels, &Lookup { active, ..*lookup }, filter, levels, profile, &mut extremes),
            );
        }
    }
    let is_linear = sampler.magnify == Filter::Linear || sampler.minify == Filter::Linear;
    let mipmap_filter_is_linear = sampler.mip == Some(Filter::Linear);
    let filter = filter::Filter::<L> {
        profile,
        linear_axes: if is_linear { 2 } else { 0 },
        mipmap_filter_is_linear,
        mixes_levels: zero.below(levels.high.scale(f32::from(mipmap_filter_is_linear))),
        compares: false,
    };
    if !profile.filter_needs_extremes() {
        extremes = extremes_of_all(texels, zero);
    }
    each!(c in 4 => {
        let channel = if c < 3 { Channel::SrgbColor } else { Channel::SrgbAlpha };
        let Ends { low, high } =
            filter.result(channel, in_light(texel[c], lookup.active), in_light(extremes[c], lookup.active));
        let decoding_error = if c < 3 { srgb_decoding_error(high) } else { zero };
        // The reference's own texels were rounded to a step of `FULL`.
        let sampled = Interval::<L>::new(low, high).widened(decoding_error.offset(1.0 / FULL));
        sampled.min(sampled.constant(1.0)).positive_part()
    })
}

/// Stored values as linear light, or zero in a lane that is not active. `FULL` is a power of two, so nothing is rounded.
#[inline(always)]
fn in_light<L: Lanes>(stored: Interval<L>, active: L::Mask) -> Ends<L> {
    let zero = stored.low.constant(0.0);
    Ends {
        low: L::select(active, stored.low.scale(1.0 / FULL), zero),
        high: L::select(active, stored.high.scale(1.0 / FULL), zero),
    }
}

/// The least and the most of each channel, over the whole texture.
#[inline(always)]
fn extremes_of_all<L: Lanes>(texels: &Texels, like: L) -> Texel<L> {
    let [least, most] = texels.extremes;
    each!(c in 4 => Interval::new(like.constant(least[c]), like.constant(most[c])))
}

#[inline(always)]
fn over_levels<L: Lanes>(
    texels: &Texels,
    lookup: &Lookup<L>,
    filter: Filter,
    levels: Interval<L>,
    profile: &Profile,
    extremes: &mut Texel<L>,
) -> Texel<L> {
    let mut level = levels.low.floor();
    let mut active = lookup.active;
    let mut texel = [Interval::empty(level); 4];
    let mut lower = None::<Texel<L>>;
    loop {
        let here = over_cells(
            texels,
            &Lookup { active, ..*lookup },
            filter,
            level.min(level.constant(texels.last_level())),
            profile,
            extremes,
        );
        if let Some(lower) = lower {
            let weights =
                Interval::<L>::new(levels.low - level.offset(-1.0), levels.high - level.offset(-1.0))
                    .clamp(0.0, 1.0);
            let mixed = each!(c in 4 => {
                let [a, b] = each!(end in 2 => {
                    let weight = [weights.low, weights.high][end];
                    Interval::<L>::new(lower[c].low.lerp(here[c].low, weight), lower[c].high.lerp(here[c].high, weight))
                });
                a.hull(b)
            });
            Interval::admit(&mut texel, active, mixed);
        } else {
            Interval::admit(&mut texel, active & levels.high.at_most(level), here);
        }
        active = active & level.below(levels.high);
        if !L::any(active) {
            return texel;
        }
        level = level.offset(1.0);
        lower = Some(here);
    }
}

/// A cell is the square between four texel centres. If the profile needs them, `extremes` takes in the texels that are read.
#[inline(always)]
fn over_cells<L: Lanes>(
    texels: &Texels,
    lookup: &Lookup<L>,
    filter: Filter,
    level: L,
    profile: &Profile,
    extremes: &mut Texel<L>,
) -> Texel<L> {
    let layout = texels.layout(level);
    let steps = profile.fixed_point_weight_steps();
    let span = each!(axis in 2 => {
        let Interval { low, high, .. } = lookup.uv[axis];
        let texels = Interval::<L>::new((low * layout[axis]).offset(-0.5), (high * layout[axis]).offset(-0.5));
        let coordinate = high.max(-low);
        texels.widened(profile.position_error(steps, filter == Filter::Linear, layout[axis], coordinate))
    });
    let first = each!(axis in 2 => span[axis].low.floor());
    let further = each!(axis in 2 => span[axis].high.floor() - first[axis]);
    let few = further[0].below(level.constant(MAX_CELLS)) & further[1].below(level.constant(MAX_CELLS));
    let active = lookup.active & few;
    let needs_extremes = profile.filter_needs_extremes();

    let mut texel = [Interval::empty(level); 4];
    let mut row = 0.0;
    while L::any(active & level.constant(row).at_most(further[1])) {
        let mut column = 0.0;
        while L::any(
            active & level.constant(row).at_most(further[1]) & level.constant(column).at_most(further[0]),
        ) {
            // Lanes with fewer cells take their last one again.
            let part = each!(axis in 2 => {
                let cell = first[axis] + further[axis].min(level.constant([column, row][axis]));
                Interval::<L>::new(span[axis].low.max(cell), span[axis].high.min(cell.offset(1.0)))
            });
            let quad = texels.quad(
                &layout,
                each!(axis in 2 => (part[axis].low + part[axis].high).scale(0.5).offset(0.5) / layout[axis]),
            );
            let [across, down] = each!(axis in 2 => {
                let weights = Interval::<L>::around(quad.fraction[axis], (part[axis].high - part[axis].low).scale(0.5)).clamp(0.0, 1.0);
                if filter == Filter::Nearest { [nearest(weights.low), nearest(weights.high)] } else { [weights.low, weights.high] }
            });
            let corners = each!(corner in 4 => quad.blend([across[corner % 2], down[corner / 2]]));
            let blended = hull_of(corners);
            texel = each!(c in 4 => texel[c].hull(blended[c]));
            if needs_extremes {
                Interval::admit(
                    extremes,
                    active,
                    hull_of(each!(corner in 4 => quad.texels[corner / 2][corner % 2])),
                );
            }
            column += 1.0;
        }
        row += 1.0;
    }
    let anywhere = extremes_of_all(texels, level);
    if needs_extremes {
        Interval::admit(extremes, lookup.active & !few, anywhere);
    }
    each!(c in 4 => Interval::select(active, texel[c], anywhere[c]))
}

#[inline(always)]
fn hull_of<L: Lanes>(corners: [[L; 4]; 4]) -> Texel<L> {
    each!(c in 4 => {
        let [a, b, d, e] = each!(corner in 4 => Interval::<L>::exact(corners[corner][c]));
        a.hull(b).hull(d.hull(e))
    })
}
