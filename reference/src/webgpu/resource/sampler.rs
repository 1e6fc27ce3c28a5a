//! A WebGPU sampler, by the formulas of Vulkan's chapter on textures. Weights keep all the bits of an `f32`.

use serde::{Deserialize, Serialize};
use wgpu_types::{AddressMode, CompareFunction, FilterMode, TextureViewDimension};

use super::codec::Encoding;
use super::cube;
use super::texture::{TexelGrid, TextureView};
use crate::number::{Word, each, elementary, rounded_to};
use crate::precision::freedoms::Filtering;

/// How a texture is read between and beyond its texels. Captures store it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "as in wgpu's descriptor")]
pub struct Sampler {
    pub address_modes: [AddressMode; 3],
    #[serde(rename = "magnifies_linearly", with = "as_is_linear")]
    pub mag_filter: FilterMode,
    #[serde(rename = "minifies_linearly", with = "as_is_linear")]
    pub min_filter: FilterMode,
    #[serde(rename = "mixes_levels", with = "as_is_linear")]
    pub mipmap_filter: FilterMode,
    pub lod_clamp: [f32; 2],
    pub compare: Option<CompareFunction>,
    pub anisotropy: u16,
    pub border: [f32; 4],
}

/// A capture stores a filter as whether it is linear.
mod as_is_linear {
    use serde::{Deserialize, Deserializer, Serializer};
    use wgpu_types::FilterMode;

    pub fn serialize<S: Serializer>(filter: &FilterMode, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(*filter == FilterMode::Linear)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<FilterMode, D::Error> {
        Ok(if bool::deserialize(deserializer)? { FilterMode::Linear } else { FilterMode::Nearest })
    }
}

/// Gives a texel's value in place of the texture, so that the inspector can find which are read, and their weights.
pub(crate) type StandIn<'a> = &'a dyn Fn(&TexelGrid, [u32; 3]) -> [f32; 4];

/// What a shader asks for.
pub(crate) struct Lookup<'a> {
    /// For a cube, a direction.
    pub coordinates: [f32; 3],
    pub layer: i32,
    /// In texels.
    pub offset: [i32; 3],
    pub reference: Option<f32>,
    pub filtering: Filtering,
    pub stand_in: Option<StandIn<'a>>,
}

pub(crate) enum LevelOfDetail {
    Explicit(f32),
    /// From the coordinates' change across and down the screen.
    Implicit {
        derivatives: [[f32; 3]; 2],
        bias: f32,
    },
}

/// One lookup, on its face or layer.
struct Reading<'a> {
    sampler: &'a Sampler,
    view: &'a TextureView,
    lookup: &'a Lookup<'a>,
    /// The layer of the texture; for a cube, that of its first face.
    layer: u32,
    face: Option<usize>,
    coordinates: [f32; 3],
}

impl Sampler {
    pub(crate) fn sample(&self, view: &TextureView, lookup: &Lookup<'_>, detail: LevelOfDetail) -> [u32; 4] {
        let reading = Reading::new(self, view, lookup);
        let needs_level = view.levels.len() > 1 || self.mag_filter != self.min_filter;
        let color = match detail {
            LevelOfDetail::Explicit(lod) => reading.at_level(reading.coordinates, lod),
            LevelOfDetail::Implicit { .. } if !needs_level && self.anisotropy == 1 => {
                reading.at_level(reading.coordinates, 0.0)
            }
            LevelOfDetail::Implicit { derivatives, bias } => reading.over_footprint(derivatives, bias),
        };
        each!(c in 4 => color[c].to_word())
    }

    /// One channel of the four texels that a linear filter would take, counterclockwise from the bottom left.
    pub(crate) fn gather(&self, view: &TextureView, lookup: &Lookup<'_>, channel: usize) -> [u32; 4] {
        let (reading, Some(grid)) = (Reading::new(self, view, lookup), view.grid(0)) else { return [0; 4] };
        let ([x, y, _], _) = reading.footing(grid, reading.coordinates, 0.5);
        [[0, 1], [1, 1], [1, 0], [0, 0]]
            .map(|[right, down]| reading.texel(grid, [x + right, y + down, 0])[channel].to_bits())
    }
}

impl<'a> Reading<'a> {
    #[inline(always)]
    fn new(sampler: &'a Sampler, view: &'a TextureView, lookup: &'a Lookup<'a>) -> Self {
        let is_cube = matches!(view.dimension, TextureViewDimension::Cube | TextureViewDimension::CubeArray);
        let (face, faces) = if is_cube { (Some(cube::face_of(lookup.coordinates)), 6) } else { (None, 1) };
        let index = lookup.layer.clamp(0, (view.layers.len() / faces) as i32 - 1) as u32;
        let coordinates = face.map_or(lookup.coordinates, |face| cube::coordinates(face, lookup.coordinates));
        Self { sampler, view, lookup, layer: view.layers.start + index * faces as u32, face, coordinates }
    }

    /// A pixel's footprint has a long and a short side. With anisotropy, several taps along the long one each take
    /// the level for their own part of it.
    fn over_footprint(&self, derivatives: [[f32; 3]; 2], bias: f32) -> [f32; 4] {
        let Some(grid) = self.view.grid(0) else { return [0.0; 4] };
        let sides = derivatives
            .map(|side| self.face.map_or(side, |face| cube::derivative(face, self.lookup.coordinates, side)));
        let lengths = sides.map(|side| {
            let [u, v, w] = each!(axis in 3 => side[axis] * grid.size[axis] as f32);
            if self.lookup.filtering.estimates_footprint {
                u.abs().max(v.abs()).max(w.abs())
            } else {
                (u * u + v * v + w * w).sqrt()
            }
        });
        let long = usize::from(lengths[1] > lengths[0]);
        let ratio = (lengths[long] / lengths[1 - long].max(1.0)).max(1.0).min(self.sampler.anisotropy.into());
        let lod = elementary::log2(lengths[long] / ratio) + bias;
        let taps = ratio.ceil();
        if taps == 1.0 {
            return self.at_level(self.coordinates, lod);
        }
        let sum = (1..=taps as u32).fold([0.0; 4], |sum: [f32; 4], tap| {
            let along = tap as f32 / (taps + 1.0) - 0.5;
            let color =
                self.at_level(each!(axis in 3 => self.coordinates[axis] + sides[long][axis] * along), lod);
            each!(c in 4 => sum[c] + color[c])
        });
        sum.map(|channel| channel / taps)
    }

    fn at_level(&self, coordinates: [f32; 3], lod: f32) -> [f32; 4] {
        let Sampler { lod_clamp: [least, most], mag_filter, min_filter, .. } = *self.sampler;
        let lod = rounded_to(self.lookup.filtering.level_bits, lod).max(least).min(most);
        let is_linear = FilterMode::Linear == if lod > 0.0 { min_filter } else { mag_filter };
        let lod = lod.min(self.view.levels.len() as f32 - 1.0);
        let floor = lod as u32;
        let fraction = lod - lod as u32 as f32;
        let (level, share) = if self.sampler.mipmap_filter == FilterMode::Linear {
            (floor, fraction)
        } else {
            (floor + u32::from(fraction > 0.5), 0.0)
        };
        mix(share, |next| match self.view.grid(level + next as u32) {
            Some(grid) => self.filter(grid, coordinates, is_linear),
            None => [0.0; 4],
        })
    }

    /// The first texel that a filter takes, and the share of the next on each axis.
    #[inline(always)]
    fn footing(&self, grid: &TexelGrid, coordinates: [f32; 3], shift: f32) -> ([i32; 3], [f32; 3]) {
        // Past this an `f32` has no fraction, and sums stay far from overflow.
        const FAR: f32 = (1 << 24) as f32;
        let shift = |size| if shift == 0.0 { 0.0 - self.lookup.filtering.edge_offset(size) } else { shift };
        let place = each!(axis in 3 => (coordinates[axis] * grid.size[axis] as f32 - shift(grid.size[axis])).clamp(-FAR, FAR));
        // `floor` would be a call, outside SIMD code.
        let first =
            each!(axis in 3 => place[axis] as i32 - i32::from(place[axis] < place[axis] as i32 as f32));
        (
            each!(axis in 3 => first[axis] + self.lookup.offset[axis]),
            each!(axis in 3 => rounded_to(self.lookup.filtering.weight_bits, place[axis] - first[axis] as f32)),
        )
    }

    fn filter(&self, grid: &TexelGrid, coordinates: [f32; 3], is_linear: bool) -> [f32; 4] {
        let ([x, y, z], [right, down, deeper]) =
            self.footing(grid, coordinates, if is_linear { 0.5 } else { 0.0 });
        let is_flat = matches!(self.view.dimension, TextureViewDimension::D2 | TextureViewDimension::D2Array);
        if is_linear
            && is_flat
            && self.lookup.stand_in.is_none()
            && (0..grid.size[0] as i32 - 1).contains(&x)
            && (0..grid.size[1] as i32 - 1).contains(&y)
        {
            return self.within_edges(grid, [x as u32, y as u32], [right, down]);
        }
        let row = |y: i32, z: i32| mix(right, |step| self.texel(grid, [x + step, y, z]));
        let slice = |z: i32| mix(down, |step| row(y + step, z));
        match self.view.dimension {
            _ if !is_linear && self.face.is_some() => {
                let last = grid.size[0] as i32 - 1;
                self.texel(grid, [x.clamp(0, last), y.clamp(0, last), 0])
            }
            _ if !is_linear => self.texel(grid, [x, y, z]),
            TextureViewDimension::D1 => row(0, 0),
            TextureViewDimension::D3 => mix(deeper, |step| slice(z + step)),
            _ => slice(0),
        }
    }

    /// The usual case of a linear filter, in which no texel wraps.
    fn within_edges(&self, grid: &TexelGrid, [x, y]: [u32; 2], [right, down]: [f32; 2]) -> [f32; 4] {
        let rows = each!(row in 2 => {
            let pair = grid.run([x, y + row as u32, self.layer], 0, 2);
            let (left, next) = pair.split_at(pair.len() / 2);
            let texels = each!(column in 2 => self.compared(self.view.codec.read_floats([left, next][column])));
            mix(right, |step| texels[step as usize])
        });
        mix(down, |step| rows[step as usize])
    }

    /// With a depth reference, 1 where it passes and 0 elsewhere.
    fn texel(&self, grid: &TexelGrid, [x, y, z]: [i32; 3]) -> [f32; 4] {
        let wrapped =
            |axis: usize, index: i32| wrap(self.sampler.address_modes[axis], index, grid.size[axis] as i32);
        let position = match (self.face, self.view.dimension) {
            (Some(face), _) => return self.cube_texel(grid, face, [x, y]),
            (None, TextureViewDimension::D1) => [wrapped(0, x), Some(0), Some(0)],
            (None, TextureViewDimension::D3) => [wrapped(0, x), wrapped(1, y), wrapped(2, z)],
            (None, _) => [wrapped(0, x), wrapped(1, y), Some(self.layer)],
        };
        self.compared(match position {
            [Some(x), Some(y), Some(z)] => self.stored(grid, [x, y, z]),
            // A channel that the format lacks reads as it does in any texel.
            _ => each!(c in 4 => if self.view.codec.bits(c) == 0 { f32::from(c == 3) } else { self.sampler.border[c] }),
        })
    }

    /// Past an edge lies the next face. Past a corner there is no texel, so the three that meet there stand in.
    #[inline(never)]
    fn cube_texel(&self, grid: &TexelGrid, face: usize, [x, y]: [i32; 2]) -> [f32; 4] {
        let side = grid.size[0] as i32;
        let [near_x, near_y] = [x, y].map(|index| index.clamp(0, side - 1));
        let (face, [x, y]) = match (x == near_x, y == near_y) {
            (true, true) => (face, [x, y]),
            (false, false) => {
                let [a, b, c] =
                    [[near_x, near_y], [x, near_y], [near_x, y]].map(|at| self.cube_texel(grid, face, at));
                return each!(channel in 4 => (a[channel] + b[channel] + c[channel]) / 3.0);
            }
            _ => cube::fold(face, [x, y], side),
        };
        self.compared(self.stored(grid, [x as u32, y as u32, self.layer + face as u32]))
    }

    #[inline(always)]
    fn stored(&self, grid: &TexelGrid, position: [u32; 3]) -> [f32; 4] {
        match self.lookup.stand_in {
            Some(stand_in) => stand_in(grid, position),
            None => self.view.codec.read_floats(grid.texel(position, 0)),
        }
    }

    #[inline(always)]
    fn compared(&self, texel: [f32; 4]) -> [f32; 4] {
        let (Some(reference), Some(function)) = (self.lookup.reference, self.sampler.compare) else {
            return texel;
        };
        let is_normalized = self.view.codec.encoding == Encoding::Unorm;
        [f32::from(passes(
            function,
            if is_normalized { reference.clamp(0.0, 1.0) } else { reference },
            texel[0],
        )); 4]
    }
}

/// Between `value(0)` and `value(1)`. It is exact where they are equal, and takes only the first if that has all the weight.
#[inline(always)]
fn mix(share: f32, value: impl Fn(i32) -> [f32; 4]) -> [f32; 4] {
    let first = value(0);
    if share == 0.0 {
        return first;
    }
    let second = value(1);
    // An infinity less itself would be NaN.
    each!(c in 4 => first[c] + (second[c] - first[c].clamp(f32::MIN, f32::MAX)) * share)
}

/// None for the border.
#[inline(always)]
pub(crate) fn wrap(mode: AddressMode, index: i32, size: i32) -> Option<u32> {
    Some(match mode {
        _ if (0..size).contains(&index) => index,
        AddressMode::ClampToEdge => index.clamp(0, size - 1),
        AddressMode::Repeat => index.rem_euclid(size),
        AddressMode::MirrorRepeat => index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)),
        AddressMode::ClampToBorder => return None,
    } as u32)
}

/// The comparison of a sampler, and of the depth and stencil tests.
#[inline(always)]
pub(crate) fn passes<T: PartialOrd>(function: CompareFunction, new: T, stored: T) -> bool {
    match function {
        CompareFunction::Never => false,
        CompareFunction::Less => new < stored,
        CompareFunction::Equal => new == stored,
        CompareFunction::LessEqual => new <= stored,
        CompareFunction::Greater => new > stored,
        CompareFunction::NotEqual => new != stored,
        CompareFunction::GreaterEqual => new >= stored,
        CompareFunction::Always => true,
    }
}
