//! How two pictures differ: in how many pixels, by how much, and where.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use viewproof_base::{Picture, Size, counted};

use super::pair::{Pair, Terms};

/// Pixels in squares of this side that touch are one region.
const CELL_SIDE: u32 = 16;
/// More would hide the picture, so past this the squares grow.
const MAX_REGIONS: usize = 100;
const FROM_APPROVED: &str = " from the approved snapshot";
/// The colour of a pixel that differs.
pub const CHANGED: [u8; 4] = [255, 40, 40, 255];

/// The box around some pixels that lie together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Region {
    left: u32,
    top: u32,
    /// Past the last column.
    right: u32,
    /// Past the last row.
    bottom: u32,
}

impl Region {
    fn joined(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    /// Groups pixels, from the top of the picture down.
    pub fn around(pixels: impl IntoIterator<Item = [u32; 2]>) -> Vec<Self> {
        let boxes = pixels.into_iter().map(|[x, y]| Self { left: x, top: y, right: x + 1, bottom: y + 1 });
        let mut side = CELL_SIDE;
        let mut cells = Self::in_cells(boxes, side);
        loop {
            let regions = Self::connected(cells.clone());
            if regions.len() <= MAX_REGIONS {
                return regions;
            }
            side *= 2;
            cells = Self::in_cells(cells.into_values(), side);
        }
    }

    /// By each cell's row and column.
    fn in_cells(boxes: impl Iterator<Item = Self>, side: u32) -> BTreeMap<[u32; 2], Self> {
        let mut cells = BTreeMap::<_, Self>::new();
        for one in boxes {
            let cell = cells.entry([one.top / side, one.left / side]).or_insert(one);
            *cell = cell.joined(one);
        }
        cells
    }

    /// A flood fill over each cell's eight neighbours.
    fn connected(mut cells: BTreeMap<[u32; 2], Self>) -> Vec<Self> {
        let mut regions = Vec::new();
        while let Some((first, mut region)) = cells.pop_first() {
            let mut frontier = vec![first];
            while let Some(cell) = frontier.pop() {
                let [rows, columns] = cell.map(|at| at.saturating_sub(1)..=at + 1);
                for neighbour in rows.flat_map(|row| columns.clone().map(move |column| [row, column])) {
                    if let Some(more) = cells.remove(&neighbour) {
                        region = region.joined(more);
                        frontier.push(neighbour);
                    }
                }
            }
            regions.push(region);
        }
        regions
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = (self.left, self.top);
        let last = (self.right - 1, self.bottom - 1);
        if first == last { write!(f, "at {first:?}") } else { write!(f, "from {first:?} to {last:?}") }
    }
}

/// What keeps two pictures from being the same, whatever their pixels.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Mismatch {
    /// The approved picture's, and the new one's.
    Sizes([Size; 2]),
    Formats([String; 2]),
    /// The approved one has only 8-bit pixels, and the new one has this format.
    NoTexels(String),
}

/// How a picture differs from the approved one. Both start at the top left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    mismatch: Option<Mismatch>,
    /// How many pixels differ. One that only one picture has is among them.
    pub pixels: usize,
    /// The most by which any channel differs, in the levels of an 8-bit picture.
    pub levels: u8,
    /// The same in words, and as a true value where there are texels. There is none if no finite value differs.
    amount: Option<String>,
    /// Where the pixels are.
    pub regions: Vec<Region>,
}

impl Difference {
    /// Counts the pixels with a channel that differs by more than `allowed_levels`. With 0, any bit counts.
    pub fn between(old: &Picture, new: &Picture, allowed_levels: u8) -> Self {
        let pair = Pair::new(old, new);
        let mut pixels = 0;
        let mut levels = 0.0f64;
        let mut value = 0.0f64;
        let regions = Region::around(pair.places().filter(|&place| {
            let distance = pair.distance(place);
            levels = levels.max(distance.levels);
            value = value.max(distance.value);
            let differs = distance.levels > allowed_levels.into();
            pixels += usize::from(differs);
            differs
        }));
        let mismatch = match pair.terms {
            _ if old.size() != new.size() => Some(Mismatch::Sizes(pair.sizes())),
            Terms::OtherFormats => Some(Mismatch::Formats(pair.formats())),
            Terms::ApprovedLacksTexels { new } => Some(Mismatch::NoTexels(new.layout().to_string())),
            Terms::Pixels | Terms::Texels { .. } => None,
        };
        let amount = match pair.terms {
            Terms::Texels { .. } if value == 0.0 => None,
            Terms::Texels { .. } if value.fract() == 0.0 && value <= u32::MAX.into() => {
                Some(value.to_string())
            }
            Terms::Texels { .. } => Some(format!("{:?}", value as f32)),
            _ => Some(counted(levels as usize, "level")),
        };
        Self { mismatch, pixels, levels: levels.ceil() as u8, amount, regions }
    }

    /// Says whether a new picture passes as the approved one, to the bit.
    pub fn is_none_between(old: &Picture, new: &Picture) -> bool {
        let has_same_pixels = old.size() == new.size() && old.pixels() == new.pixels();
        if matches!(Pair::new(old, new).terms, Terms::Pixels) { has_same_pixels } else { old == new }
    }

    /// Whether the two have different sizes.
    pub fn is_resized(&self) -> bool {
        matches!(self.mismatch, Some(Mismatch::Sizes(_)))
    }

    /// If not, no allowance lets the new picture pass.
    pub fn is_comparable(&self) -> bool {
        self.mismatch.is_none()
    }

    /// The new picture in dim grey, with each changed pixel in the colour that `mark` gives its position.
    pub fn picture(old: &Picture, new: &Picture, mark: impl Fn(u32, u32) -> [u8; 4]) -> Picture {
        let pair = Pair::new(old, new);
        let shown = pair.shown().map_or_else(|_| new.clone(), |([_, new], _)| new);
        Picture::from_fn(pair.size(), |x, y| {
            if pair.differs_at([x, y]) {
                return mark(x, y);
            }
            let [red, green, blue, _] = shown.get(x, y).unwrap_or_default();
            let grey = 24 + red / 8 + green / 4 + blue / 16;
            [grey, grey, grey, 255]
        })
    }

    /// Words it for two pictures with these names, of which neither is a snapshot.
    pub(crate) fn between_peers(&self, [first, second]: [&str; 2]) -> String {
        match &self.mismatch {
            None => fmt::from_fn(|f| self.write_pixels("", f)).to_string(),
            Some(Mismatch::Sizes([a, b])) => format!("the size is {a} for {first}, and {b} for {second}"),
            Some(Mismatch::Formats([a, b])) => format!("the format is {a} for {first}, and {b} for {second}"),
            Some(Mismatch::NoTexels(b)) => {
                format!("the format is 8-bit colour for {first}, and {b} for {second}")
            }
        }
    }

    /// `from` says from what they differ, with a space before it.
    fn write_pixels(&self, from: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(whole) = self.regions.iter().copied().reduce(Region::joined) else {
            return write!(f, "no pixel differs{from}");
        };
        let verb = if self.pixels == 1 { "differs" } else { "differ" };
        write!(f, "{} {verb}{from}, ", counted(self.pixels, "pixel"))?;
        if let Some(amount) = &self.amount {
            write!(f, "by up to {amount}, ")?;
        }
        match self.regions.len() {
            1 => write!(f, "{whole}"),
            count => write!(f, "in {count} regions {whole}"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.mismatch {
            None => self.write_pixels(FROM_APPROVED, f),
            Some(Mismatch::Sizes([old, new])) => {
                write!(
                    f,
                    "the size has changed: the approved snapshot is {old}, and the new picture is {new}"
                )
            }
            Some(Mismatch::Formats([old, new])) => {
                write!(
                    f,
                    "the format has changed: the approved snapshot is {old}, and the new picture is {new}"
                )
            }
            Some(Mismatch::NoTexels(format)) => {
                write!(
                    f,
                    "the approved snapshot holds only an 8-bit picture, which cannot vouch for a texture of {format}. "
                )?;
                if self.pixels == 0 {
                    return f.write_str(
                        "That picture is unchanged, so `viewproof review --upgrade` stores the exact texels",
                    );
                }
                f.write_str("In 8 bits, ")?;
                self.write_pixels(FROM_APPROVED, f)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn black_but(size: [u32; 2], spots: &[([u32; 2], [u8; 4])]) -> Picture {
        let at = |x, y| spots.iter().find(|(at, _)| *at == [x, y]).map_or([0, 0, 0, 255], |spot| spot.1);
        Picture::from_fn(Size::new(size[0], size[1]).expect("it is small"), at)
    }

    #[test]
    fn a_difference_says_how_many_how_much_and_where() {
        let said = |size, spots: &[_], allowed| {
            Difference::between(&black_but([100, 80], &[]), &black_but(size, spots), allowed).to_string()
        };
        let faint = ([15, 3], [0, 0, 0, 254]);
        let beside = ([16, 4], [0, 9, 0, 255]);
        let far = ([90, 70], [5, 0, 0, 255]);
        assert_eq!(
            said([100, 80], &[faint], 0),
            "1 pixel differs from the approved snapshot, by up to 1 level, at (15, 3)"
        );
        assert!(said([100, 80], &[faint, beside], 0).ends_with("by up to 9 levels, from (15, 3) to (16, 4)"));
        assert!(said([100, 80], &[faint, beside, far], 1).ends_with("in 2 regions from (16, 4) to (90, 70)"));
        assert!(said([100, 80], &[faint, far], 5).starts_with("no pixel"));
        assert!(said([80, 100], &[], 0).ends_with("is 100x80, and the new picture is 80x100"));
    }

    #[test]
    fn scattered_pixels_all_lie_in_a_bounded_number_of_regions() {
        let pixels = Vec::from_iter((0..900).map(|index| [index % 30 * 40, index / 30 * 40]));
        let regions = Region::around(pixels.iter().copied());
        let holds = |region: &Region, [x, y]: [u32; 2]| {
            (region.left..region.right).contains(&x) && (region.top..region.bottom).contains(&y)
        };
        assert!(regions.len() <= MAX_REGIONS);
        assert!(pixels.iter().all(|pixel| regions.iter().any(|region| holds(region, *pixel))));
    }
}
