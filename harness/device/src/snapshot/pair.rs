//! An approved picture and a new one, in whatever terms the two can be compared: exact texels, or 8-bit pixels.

use viewproof_base::{Invalid, Picture, Size};
use viewproof_reference::private::debug::{Distance, Texels};

const EIGHT_BITS: &str = "8-bit colour";

/// What the two have in common.
#[derive(Clone, Copy)]
pub(super) enum Terms<'a> {
    /// Their pixels hold all of both.
    Pixels,
    /// Both have texels of one format. Their sizes may differ.
    Texels { old: &'a Texels, new: &'a Texels },
    /// The approved one has only pixels, and the new one has more. So it is a snapshot from before texels were kept, or
    /// the texture has become wider.
    ApprovedLacksTexels { new: &'a Texels },
    /// The format has changed.
    OtherFormats,
}

/// Places are pixels, or for a 3D texture places on the sheet of its slices.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    old: &'a Picture,
    new: &'a Picture,
    pub(super) terms: Terms<'a>,
}

fn pixels_apart(old: Option<[u8; 4]>, new: Option<[u8; 4]>) -> Distance {
    let levels = match (old, new) {
        (Some(old), Some(new)) => (0..4).map(|channel| old[channel].abs_diff(new[channel])).fold(0, u8::max),
        (None, None) => 0,
        _ => u8::MAX,
    };
    Distance { levels: levels.into(), value: levels.into() }
}

/// Draws a picture so that it can be seen, and says how if that is not as it is stored.
pub fn shown_alone(picture: &Picture) -> Result<(Picture, Option<String>), Invalid> {
    match picture.exact::<Texels>() {
        Some(texels) => {
            texels.shown(None).map(|(shown, legend)| (shown, Some(format!("{}: {legend}", texels.layout()))))
        }
        None => Ok((picture.clone(), None)),
    }
}

/// Draws those that there are so that they can be seen, and says how.
pub fn on_one_scale(
    old: Option<&Picture>,
    new: Option<&Picture>,
) -> Result<([Option<Picture>; 2], Option<String>), Invalid> {
    match (old, new) {
        (Some(old), Some(new)) => Pair::new(old, new).shown().map(|(both, legend)| (both.map(Some), legend)),
        (Some(old), None) => shown_alone(old).map(|(old, legend)| ([Some(old), None], legend)),
        (None, Some(new)) => shown_alone(new).map(|(new, legend)| ([None, Some(new)], legend)),
        (None, None) => Ok(Default::default()),
    }
}

/// Gives the true values at a place, if a picture keeps its texels.
pub fn texels_at(picture: &Picture, place: [u32; 2]) -> Option<String> {
    picture.exact::<Texels>()?.describe(place)
}

impl<'a> Pair<'a> {
    /// The first is the approved one.
    pub fn new(old: &'a Picture, new: &'a Picture) -> Self {
        let terms = match (old.exact::<Texels>(), new.exact::<Texels>()) {
            (None, None) => Terms::Pixels,
            (None, Some(new)) if new.fit_their_pixels() => Terms::Pixels,
            (None, Some(new)) => Terms::ApprovedLacksTexels { new },
            (Some(old), Some(new)) if old.layout().is_like(&new.layout()) => Terms::Texels { old, new },
            (Some(_), _) => Terms::OtherFormats,
        };
        Self { old, new, terms }
    }

    pub(super) fn sizes(&self) -> [Size; 2] {
        [self.old.size(), self.new.size()]
    }

    pub(super) fn formats(&self) -> [String; 2] {
        [self.old, self.new].map(|picture| {
            picture.exact::<Texels>().map_or(EIGHT_BITS.into(), |texels| texels.layout().to_string())
        })
    }

    /// Returns the texels of both, if those can be compared place by place.
    fn texels(&self) -> Option<[&'a Texels; 2]> {
        match self.terms {
            Terms::Texels { old, new } if old.layout() == new.layout() => Some([old, new]),
            _ => None,
        }
    }

    /// Returns the size that holds every place of both.
    pub fn size(&self) -> Size {
        let [old, new] = self.sizes();
        let of_pixels = Size::new(old.width().max(new.width()), old.height().max(new.height()));
        let of_sheets = self.texels().and_then(|[old, _]| old.layout().sheet_size().ok());
        of_sheets.unwrap_or_else(|| of_pixels.expect("each side is a picture's"))
    }

    pub(super) fn places(&self) -> impl Iterator<Item = [u32; 2]> + use<> {
        let size = self.size();
        (0..size.height()).flat_map(move |y| (0..size.width()).map(move |x| [x, y]))
    }

    pub(super) fn distance(&self, [x, y]: [u32; 2]) -> Distance {
        match self.texels() {
            Some([old, new]) => old.distance(new, [x, y]),
            None => pixels_apart(self.old.get(x, y), self.new.get(x, y)),
        }
    }

    /// Says whether any bit differs there.
    pub fn differs_at(&self, place: [u32; 2]) -> bool {
        self.distance(place).levels > 0.0
    }

    /// Says whether the approved one is just the new one's 8-bit pixels, without its texels.
    pub fn only_lacks_texels(&self) -> bool {
        matches!(self.terms, Terms::ApprovedLacksTexels { .. })
            && self.old.size() == self.new.size()
            && self.old.pixels() == self.new.pixels()
    }

    /// Names a pixel to start looking at, with both its values.
    pub(super) fn most_changed(&self) -> Option<String> {
        let (name, [old, new]) = self.furthest_apart()?;
        Some(format!("{name} changed most, from {old} to {new}"))
    }

    /// Returns the name of the pixel that differs most, and its value on each side.
    pub(crate) fn furthest_apart(&self) -> Option<(String, [String; 2])> {
        let in_both = |&[x, y]: &[u32; 2]| {
            self.texels().is_some() || self.old.get(x, y).and(self.new.get(x, y)).is_some()
        };
        let distances = self.places().filter(in_both).map(|place| (place, self.distance(place).levels));
        let (place @ [x, y], levels) = distances.max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        if levels == 0.0 {
            return None;
        }
        let Some([old, new]) = self.texels() else {
            let value = |picture: &Picture| {
                texels_at(picture, place).or_else(|| Some(format!("{:?}", picture.get(x, y)?)))
            };
            return Some((format!("pixel ({x}, {y})"), [value(self.old)?, value(self.new)?]));
        };
        let mut values = [old.describe(place)?, new.describe(place)?];
        if values[0] == values[1] {
            values = [old, new].map(|texels| {
                format!("{} with the bits {}", values[0], texels.describe_bits(place).unwrap_or_default())
            });
        }
        let name = match old.layout().position(place)? {
            [x, y, z] if old.layout().slices > 1 => format!("texel ({x}, {y}, {z})"),
            [x, y, _] => format!("pixel ({x}, {y})"),
        };
        Some((name, values))
    }

    /// Draws both on one scale, so that they can be compared by eye, and says how if that is not as they are stored.
    pub fn shown(&self) -> Result<([Picture; 2], Option<String>), Invalid> {
        match self.terms {
            Terms::Texels { old, new } => {
                let (old_shown, legend) = old.shown(Some(new))?;
                let (new_shown, _) = new.shown(Some(old))?;
                Ok(([old_shown, new_shown], Some(format!("{}: {legend}", new.layout()))))
            }
            // The one scale that two formats share is that of their 8-bit pixels.
            _ => Ok(([self.old.clone(), self.new.clone()], None)),
        }
    }
}
