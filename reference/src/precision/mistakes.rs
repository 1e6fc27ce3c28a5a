//! Recognises the usual mistakes in a picture that has failed either verdict. None of this decides whether it passes.
//!
//! Each guess is tried by undoing it, and is taken if that leaves at most a tenth as many pixels wrong.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use viewproof_base::{Picture, Size, srgb};

/// How far a shifted picture is looked for, in pixels.
const MAX_SHIFT: i32 = 3;

/// A mistake that explains nearly all of a frame's wrong pixels.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The rows are in the wrong order.
    UpsideDown,
    /// The columns are in the wrong order.
    Mirrored,
    /// Red and blue have changed places.
    ChannelsSwapped,
    /// Linear light was written without being encoded.
    GammaMissing,
    /// The picture was encoded twice.
    GammaDoubled,
    /// The picture lies this many pixels to the right and down.
    Shifted([i32; 2]),
    /// It is the frame before.
    OneFrameLate,
    /// What lies behind this model shows along edges that its triangles share.
    Crack(Arc<str>),
    /// What lies behind this model shows in its place.
    MissingObject(Arc<str>),
    /// What lies behind this model shows through part of it.
    Hole(Arc<str>),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UpsideDown => {
                f.write_str("the picture is flipped upside down: check the origin and the Y direction")
            }
            Self::Mirrored => f.write_str("the picture is flipped left to right"),
            Self::ChannelsSwapped => {
                f.write_str("the red and blue channels are swapped: check for a BGRA target")
            }
            Self::GammaMissing => {
                f.write_str("gamma is missing: linear light was saved without sRGB encoding")
            }
            Self::GammaDoubled => f.write_str("gamma is doubled: the picture was sRGB-encoded twice"),
            Self::Shifted([x, y]) => write!(f, "the picture is shifted by ({x}, {y}) pixels"),
            Self::OneFrameLate => f.write_str("the picture is one frame late: it matches the frame before"),
            Self::Crack(model) => write!(f, "they lie on edges that triangles of {model:?} share: a crack"),
            Self::MissingObject(model) => write!(f, "the object {model:?} is missing"),
            Self::Hole(model) => write!(f, "part of {model:?} is missing"),
        }
    }
}

/// What a verdict has found for each pixel of a picture. An index counts pixels row by row.
pub(crate) trait JudgedPicture {
    fn size(&self) -> Size;
    /// The least and the greatest red, green and blue.
    fn allowed_levels(&self, index: usize) -> RangeInclusive<[u8; 3]>;
    /// Whether a mask kept the pixel from being judged.
    fn is_left_out(&self, index: usize) -> bool;
    /// Whether the pixel is out of range in anything that was judged, which may be more than its colour.
    fn is_wrong(&self, index: usize) -> bool;
    /// How many pixels some triangle may reach.
    fn drawn_pixels(&self) -> usize;
}

/// What the reference shows at a pixel.
#[derive(Clone, Copy, Default)]
pub(crate) struct Nearest {
    /// A model or a draw, counted from 1, or 0 for the background.
    pub object: u32,
    pub triangle: u32,
}

fn wrong_indices(judged: &impl JudgedPicture) -> impl Iterator<Item = usize> {
    (0..judged.size().area()).filter(|&index| judged.is_wrong(index))
}

fn allows(judged: &impl JudgedPicture, index: usize, color: [u8; 4]) -> bool {
    let (low, high) = judged.allowed_levels(index).into_inner();
    judged.is_left_out(index) || (0..3).all(|c| (low[c]..=high[c]).contains(&color[c]))
}

/// How many pixels are wrong in their red, green or blue.
pub(crate) fn wrong_colors(judged: &impl JudgedPicture, picture: &Picture) -> usize {
    wrong_indices(judged).filter(|&index| !allows(judged, index, picture.pixels()[index])).count()
}

/// Whether a guess leaves at most a tenth as many pixels wrong.
fn explains(wrong: usize, still_wrong: impl Iterator<Item = bool>) -> bool {
    still_wrong.filter(|is_wrong| *is_wrong).nth(wrong / 10).is_none()
}

/// A mistake that affects the whole picture.
pub(crate) fn of_picture(judged: &impl JudgedPicture, picture: &Picture) -> Option<Cause> {
    let wrong = wrong_colors(judged, picture);
    if wrong == 0 {
        return None;
    }
    let pixels = picture.pixels();
    let width = judged.size().width() as i32;
    let height = judged.size().height() as i32;
    let fits = |is_allowed: &dyn Fn(usize) -> bool| {
        explains(wrong, (0..pixels.len()).map(|index| !is_allowed(index)))
    };
    let fits_moved = |source: &dyn Fn(i32, i32) -> [i32; 2]| {
        fits(&|index| {
            let [x, y] = source(index as i32 % width, index as i32 / width);
            picture.get(x as u32, y as u32).is_none_or(|color| allows(judged, index, color))
        })
    };
    // The mistake is applied to the range, since undoing it on 8 bits would lose the dark levels.
    let fits_curved = |curve: fn(f64) -> f64| {
        let table: [f64; 256] = std::array::from_fn(|level| 255.0 * curve(level as f64 / 255.0));
        let end =
            |level: u8, step: i8| table[usize::from(level.saturating_add_signed(step))] + f64::from(step);
        fits(&|index| {
            let (low, high) = judged.allowed_levels(index).into_inner();
            (0..3).all(|c| (end(low[c], -1)..=end(high[c], 1)).contains(&pixels[index][c].into()))
        })
    };
    // A few stray pixels fit a gamma's wider range too, so it must have changed a good part of what is drawn.
    let is_widespread = 10 * wrong >= judged.drawn_pixels();
    if fits_moved(&|x, y| [x, height - 1 - y]) {
        Some(Cause::UpsideDown)
    } else if fits_moved(&|x, y| [width - 1 - x, y]) {
        Some(Cause::Mirrored)
    } else if fits(&|index| allows(judged, index, [2, 1, 0, 3].map(|c| pixels[index][c]))) {
        Some(Cause::ChannelsSwapped)
    } else if is_widespread && fits_curved(srgb::to_linear) {
        Some(Cause::GammaMissing)
    } else if is_widespread && fits_curved(srgb::from_linear) {
        Some(Cause::GammaDoubled)
    } else {
        let mut shifts: Vec<[i32; 2]> =
            (-MAX_SHIFT..=MAX_SHIFT).flat_map(|y| (-MAX_SHIFT..=MAX_SHIFT).map(move |x| [x, y])).collect();
        shifts.sort_by_key(|[x, y]| x.abs() + y.abs());
        shifts.into_iter().find(|[right, down]| fits_moved(&|x, y| [x + right, y + down])).map(Cause::Shifted)
    }
}

/// A mistake in the object that has the most wrong pixels.
///
/// `nearest` gives `None` past the last pixel. `without` gives an object's name, and the verdict on the same picture if
/// that object is not drawn.
pub(crate) fn of_object<J: JudgedPicture>(
    judged: &J,
    nearest: impl Fn(usize) -> Option<Nearest>,
    without: impl FnOnce(u32) -> Option<(Arc<str>, J)>,
) -> Option<Cause> {
    let mut wrong_by_object = BTreeMap::<u32, usize>::new();
    for shown in wrong_indices(judged).filter_map(&nearest) {
        *wrong_by_object.entry(shown.object).or_default() += 1;
    }
    let (object, wrong_in_object) =
        wrong_by_object.into_iter().min_by_key(|&(_, wrong)| std::cmp::Reverse(wrong))?;
    let (name, behind) = without(object)?;
    if !explains(wrong_indices(judged).count(), wrong_indices(judged).map(|index| behind.is_wrong(index))) {
        return None;
    }

    let area = judged.size().area();
    let own = || (0..area).filter(|&index| nearest(index).is_some_and(|shown| shown.object == object));
    if explains(own().count(), own().map(|index| behind.is_wrong(index))) {
        return Some(Cause::MissingObject(name));
    }

    // A crack is a thin line of wrong pixels, where two of the object's triangles meet.
    let width = judged.size().width() as usize;
    let neighbors =
        |index: usize| [index.wrapping_sub(1), index + 1, index.wrapping_sub(width), index + width];
    let is_by_a_seam = |index: usize| {
        let triangle = nearest(index).map(|shown| shown.triangle);
        let mut beside = neighbors(index).into_iter().filter_map(&nearest);
        beside.any(|other| other.object == object && Some(other.triangle) != triangle)
    };
    let is_in_a_line =
        |index: usize| neighbors(index).into_iter().any(|other| other < area && !judged.is_wrong(other));
    let on_cracks = wrong_indices(judged).filter(|&index| is_by_a_seam(index) && is_in_a_line(index)).count();
    Some(if 2 * on_cracks > wrong_in_object { Cause::Crack(name) } else { Cause::Hole(name) })
}
