//! The memory that one access of an invocation touches.
//!
//! A lookup's texels are found by the sampler itself. A filter is linear, so the weight of a texel is what the lookup
//! gives when that texel is 1 and all others are 0.

use std::cell::RefCell;

use serde::Serialize;
use wgpu_types::{Extent3d, Origin3d, TextureAspect, TextureViewDimension};

use super::{Surface, Texel, Textures};
use crate::precision::freedoms::Filtering;
use crate::webgpu::command::{Output, TextureBox};
use crate::webgpu::resource::{BufferRange, Sampler, TexelGrid, TextureView};
use crate::webgpu::shader::code::{Access, SampleOperands, Sampling};
use crate::webgpu::shader::{MemoryAccess, Resource};

/// One texel of a [`Lookup`].
#[derive(Clone, Debug, Serialize)]
pub struct Tap {
    /// Where it lies.
    pub surface: Surface,
    /// Its column and row.
    pub texel: [u32; 2],
    /// Its share of a filter's result. A gather, a load and a store have none.
    pub weight: Option<f32>,
    /// What it held before the call.
    pub value: Texel,
}

/// What one call of a texture builtin took from its texture, or where it stored.
#[derive(Clone, Debug, Serialize)]
pub struct Lookup {
    /// As the shader gave them. For a cube they are a direction, and for a load or a store they count texels.
    pub coordinates: Vec<f64>,
    /// Counted from the view's first. A fraction is the share of the next.
    pub level: f32,
    /// For a comparison.
    pub depth_ref: Option<f32>,
    /// The heaviest first. There are none outside the texture, or in its border.
    pub texels: Vec<Tap>,
}

/// A level of a view, and a position in that level of its texture.
type Place = (u32, [u32; 3]);

fn axes_of(view: &TextureView) -> usize {
    match view.dimension {
        TextureViewDimension::D1 => 1,
        TextureViewDimension::D2 | TextureViewDimension::D2Array => 2,
        _ => 3,
    }
}

/// Returns each texel that a lookup reads, with its weight.
fn weighed_places(
    view: &TextureView,
    sampler: &Sampler,
    sampling: Sampling,
    operands: &SampleOperands<u32>,
) -> Vec<(Place, Option<f32>)> {
    let place_of = |grid: &TexelGrid, position| {
        let is_grid = |&level: &u32| view.grid(level).is_some_and(|own| std::ptr::eq(own, grid));
        ((0..view.levels.len() as u32).find(is_grid).unwrap_or(0), position)
    };
    let result_with = |value: &dyn Fn(Place) -> f32| {
        let stand_in = |grid: &TexelGrid, position| [value(place_of(grid, position)); 4];
        let plain = Sampling { compares: false, ..sampling };
        f32::from_bits(plain.look_up(view, sampler, operands, Filtering::default(), Some(&stand_in))[0])
    };
    let places = RefCell::new(Vec::new());
    let of_border = result_with(&|place| {
        let mut places = places.borrow_mut();
        if !places.contains(&place) {
            places.push(place);
        }
        0.0
    });
    let weight_of = |own: Place| result_with(&|place| f32::from(place == own)) - of_border;
    let weighed = |place| (place, sampling.gather.is_none().then(|| weight_of(place)));
    let mut places = Vec::from_iter(places.into_inner().into_iter().map(weighed));
    places.sort_by(|(_, a), (_, b)| b.unwrap_or(0.0).total_cmp(&a.unwrap_or(0.0)));
    places
}

impl MemoryAccess {
    /// In a buffer, its first byte, counted from the start of the binding.
    pub fn offset(&self) -> Option<u32> {
        let (Access::Load(cell) | Access::Store(cell) | Access::Atomic(cell, _)) = self.access else {
            return None;
        };
        Some(self.operands[1].saturating_add(cell.offset))
    }

    /// The level, the position in the view, and the sample of a load or a store.
    fn texel(&self) -> Option<(u32, [u32; 3], u32)> {
        match (self.access, &self.operands[..]) {
            (Access::LoadTexel(_), &[_, x, y, z, level, sample]) => Some((level, [x, y, z], sample)),
            (Access::StoreTexel(_) | Access::AtomicTexel(..), &[_, x, y, z, ..]) => Some((0, [x, y, z], 0)),
            _ => None,
        }
    }

    /// Says whether it writes any of this memory.
    pub fn writes_to(&self, target: &Output) -> bool {
        let own = match (&self.resource, self.offset(), self.texel()) {
            (Resource::Buffer(range), Some(offset), _) => {
                let start = range.bytes.start as u64 + u64::from(offset);
                Output::Words(BufferRange::new(range.buffer.clone(), start, Some(self.bytes.into())))
            }
            (Resource::Texture(view), _, Some((_, [x, y, z], _))) => Output::Texels(TextureBox {
                origin: Origin3d { x, y, z: z.saturating_add(view.layers.start) },
                size: Extent3d::default(),
                ..TextureBox::of_view(view, TextureAspect::All)
            }),
            _ => return false,
        };
        self.writes() && own.overlaps(target)
    }

    /// Returns `None` for a buffer. The texels have the values that memory holds now.
    pub fn lookup(&self, textures: Textures<'_>) -> Option<Lookup> {
        let Resource::Texture(view) = &self.resource else { return None };
        let first = textures.first_of(view);
        let tap = |(level, position @ [x, y, layer]): Place, sample, weight| {
            let value = Texel::stored(view.codec, view.codec.read(view.grid(level)?.texel(position, sample)));
            Some(Tap {
                surface: Surface { level: first.level + level, layer, ..first },
                texel: [x, y],
                weight,
                value,
            })
        };
        if let Some((level, position @ [x, y, z], sample)) = self.texel() {
            let own = view
                .texel(position, level, sample)
                .and_then(|_| tap((level, [x, y, first.layer + z]), sample, None));
            return Some(Lookup {
                coordinates: position[..axes_of(view)].iter().map(|word| word.cast_signed().into()).collect(),
                level: level.cast_signed() as f32,
                depth_ref: None,
                texels: own.into_iter().collect(),
            });
        }
        let (Access::Sample(sampling), Some(sampler)) = (self.access, &self.sampler) else { return None };
        let operands = SampleOperands::from_fn(|index| self.operands[index]);
        let places = weighed_places(view, sampler, sampling, &operands);
        let weight_from = |least: u32| -> f32 {
            places
                .iter()
                .filter(|((level, _), _)| *level >= least)
                .map(|(_, weight)| weight.unwrap_or(1.0))
                .sum()
        };
        let finest = places.iter().map(|((level, _), _)| *level).min().unwrap_or(0);
        // An `f32` goes by way of its text, so that it stays as short as a shader's values are.
        let as_written = |word: &u32| f32::from_bits(*word).to_string().parse().unwrap_or(f64::NAN);
        Some(Lookup {
            coordinates: operands.coordinates[..axes_of(view)].iter().map(as_written).collect(),
            level: finest as f32 + weight_from(finest + 1).abs() / weight_from(finest).max(f32::MIN_POSITIVE),
            depth_ref: sampling.compares.then_some(f32::from_bits(operands.depth_ref)),
            texels: places.iter().filter_map(|&(place, weight)| tap(place, 0, weight)).collect(),
        })
    }
}
