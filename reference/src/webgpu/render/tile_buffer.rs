//! A tile's own copy of its part of each attachment, which it tests and blends in as whole vectors.
//!
//! A part is loaded when it is first needed, and stored when the tile ends. A clear is only a state until then. Work that
//! goes one sample at a time uses the attachment's memory, so it has the part stored first.

use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::attachments::{Attached, Framebuffer};
use super::planes::{BATCHES, Plane, Rows};
use crate::number::{
    Aligned, BATCH, Batch, LANES, OfArray, Word, are_equal, deinterleaved, each, interleaved,
};
use crate::raster::{MAX_SAMPLES, Tile, resolve};
use crate::webgpu::resource::runs::{fill_run, read_run, write_run};
use crate::webgpu::resource::{Encoding, Stream, TexelBatch};

/// Four samples of four words.
const MAX_PLANES: usize = 16;

/// Which holds the part's current words.
#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    InMemory,
    /// Neither does, since the clear is yet to be done.
    ToClear,
    InBoth,
    InPlanes,
}

/// One attachment's part of the tile.
#[derive(Default)]
pub(super) struct Surface {
    /// For each sample, one for each of its words.
    pub planes: Vec<Plane>,
    state: State,
}

/// What a tile is to do of its pass's start and end.
#[derive(Clone, Copy, Default)]
pub(super) struct Duties {
    pub clears: bool,
    /// It resolves, and discards.
    pub ends: bool,
}

impl Duties {
    /// Says whether they leave a tile any work even if nothing is drawn in it.
    pub fn apply_to(self, framebuffer: &Framebuffer<'_>) -> bool {
        let has_work = |one: &Attached<'_>| {
            self.clears && one.operations.clear.is_some() || self.ends && one.operations.discards
        };
        self.ends && !framebuffer.resolves.is_empty() || framebuffer.attachments().any(has_work)
    }
}

#[derive(Default)]
pub(super) struct TileBuffer {
    pub colors: Vec<Surface>,
    pub depth: Surface,
    pub stencil: Surface,
    resolved: Surface,
}

/// An attachment's memory within one tile.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub attached: &'a Attached<'a>,
    pub tile: &'a Tile,
}

impl<'a> Part<'a> {
    #[inline(always)]
    fn plane_count(self) -> usize {
        self.attached.grid.samples as usize * self.attached.grid.bytes.div_ceil(4)
    }

    /// Returns the tile's height in pixels.
    #[inline(always)]
    fn height(self) -> usize {
        (self.tile.span[1][1] - self.tile.span[1][0] + 1) as usize
    }

    #[inline(always)]
    fn row(self, row: usize) -> &'a [AtomicU32] {
        let [[left, right], [top, _]] = self.tile.span;
        self.attached.span([left as u32, top as u32 + row as u32], (right - left + 1) as u32)
    }

    #[inline(always)]
    fn stream(self) -> Stream {
        Stream::to(self.attached.layer())
    }

    #[inline(never)]
    fn fill<S: Simd>(self, simd: S, words: [u32; 4]) {
        let pattern = each!(index in 4 => words[index % self.attached.grid.bytes.div_ceil(4)]);
        simd.vectorize(
            #[inline(always)]
            || {
                let stream = self.stream();
                for row in 0..self.height() {
                    fill_run(simd, &stream, self.row(row), pattern);
                }
            },
        )
    }
}

/// Four rows of pixels, on their way between the planes and memory, where each pixel's words lie together.
#[repr(C, align(64))]
struct Band<const PLANES: usize> {
    rows: [Rows; PLANES],
    /// Those of sixteen pixels, in the order of memory.
    words: [[u32; LANES]; PLANES],
}

impl<const PLANES: usize> Band<PLANES> {
    #[inline(always)]
    fn new() -> Self {
        Self { rows: [bytemuck::Zeroable::zeroed(); PLANES], words: [[0; LANES]; PLANES] }
    }

    #[inline(always)]
    fn read_row<S: Simd>(&mut self, simd: S, row: usize, memory: &[AtomicU32]) {
        for (run, memory) in memory.chunks(LANES * PLANES).enumerate() {
            read_run(simd, memory, self.words.as_flattened_mut());
            let mut vectors = [u32x16::splat(simd, 0); PLANES];
            for (vector, words) in vectors.iter_mut().zip(&self.words) {
                *vector = u32x16::of_array(simd, *words);
            }
            for (rows, vector) in self.rows.iter_mut().zip(deinterleaved(vectors)) {
                rows[row].as_chunks_mut().0[run] = vector.into();
            }
        }
    }

    #[inline(always)]
    fn write_row<S: Simd>(&mut self, simd: S, row: usize, stream: &Stream, memory: &[AtomicU32]) {
        if PLANES == 1 {
            return write_run(simd, stream, &self.rows[0][row], memory);
        }
        for (run, memory) in memory.chunks(LANES * PLANES).enumerate() {
            let mut vectors = [u32x16::splat(simd, 0); PLANES];
            for (vector, rows) in vectors.iter_mut().zip(&self.rows) {
                *vector = u32x16::of_array(simd, rows[row].as_chunks().0[run]);
            }
            for (words, vector) in self.words.iter_mut().zip(interleaved(vectors)) {
                *words = vector.into();
            }
            write_run(simd, stream, self.words.as_flattened(), memory);
        }
    }
}

/// Calls a method with the number of planes as a constant.
macro_rules! with_plane_count {
    ($surface:ident.$method:ident($simd:ident, $part:ident)) => {
        match $part.plane_count() {
            1 => $surface.$method::<S, 1>($simd, $part),
            2 => $surface.$method::<S, 2>($simd, $part),
            4 => $surface.$method::<S, 4>($simd, $part),
            8 => $surface.$method::<S, 8>($simd, $part),
            _ => $surface.$method::<S, MAX_PLANES>($simd, $part),
        }
    };
}

impl Surface {
    /// Has the planes hold the part. `will_change` says whether they must be stored afterwards.
    #[inline(always)]
    pub fn open<S: Simd>(&mut self, simd: S, part: Part<'_>, will_change: bool) {
        if let State::InMemory | State::ToClear = self.state {
            self.load(simd, part);
        }
        if will_change {
            self.state = State::InPlanes;
        }
    }

    fn make_room(&mut self, part: Part<'_>) {
        self.planes.resize(part.plane_count().max(self.planes.len()), bytemuck::Zeroable::zeroed());
    }

    #[inline(never)]
    fn load<S: Simd>(&mut self, simd: S, part: Part<'_>) {
        self.make_room(part);
        let Some(clear) = part.attached.operations.clear.filter(|_| self.state == State::ToClear) else {
            self.state = State::InBoth;
            return with_plane_count!(self.read_memory(simd, part));
        };
        self.state = State::InPlanes;
        let words = &clear[..part.attached.grid.bytes.div_ceil(4)];
        // A row of blocks is four batches.
        let batches = part.height().next_multiple_of(4);
        simd.vectorize(
            #[inline(always)]
            || {
                for (plane, &word) in self.planes[..part.plane_count()].iter_mut().zip(words.iter().cycle()) {
                    plane.batches_mut()[..batches].fill([word; BATCH]);
                }
            },
        )
    }

    /// Has the attachment's memory hold the part.
    #[inline(always)]
    pub fn close<S: Simd>(&mut self, simd: S, part: Part<'_>) {
        match std::mem::take(&mut self.state) {
            State::ToClear => part.fill(simd, part.attached.operations.clear.unwrap_or_default()),
            State::InPlanes => self.store(simd, part),
            State::InMemory | State::InBoth => {}
        }
    }

    #[inline(never)]
    fn store<S: Simd>(&self, simd: S, part: Part<'_>) {
        with_plane_count!(self.write_memory(simd, part))
    }

    #[inline(never)]
    fn read_memory<S: Simd, const PLANES: usize>(&mut self, simd: S, part: Part<'_>) {
        simd.vectorize(
            #[inline(always)]
            || {
                let mut band = Band::<PLANES>::new();
                for top in (0..part.height()).step_by(4) {
                    for row in top..part.height().min(top + 4) {
                        band.read_row(simd, row % 4, part.row(row));
                    }
                    for (plane, rows) in self.planes.iter_mut().zip(&band.rows) {
                        plane.write_rows(simd, top / 4, rows);
                    }
                }
            },
        )
    }

    #[inline(never)]
    fn write_memory<S: Simd, const PLANES: usize>(&self, simd: S, part: Part<'_>) {
        simd.vectorize(
            #[inline(always)]
            || {
                let mut band = Band::<PLANES>::new();
                let stream = part.stream();
                for top in (0..part.height()).step_by(4) {
                    for (plane, rows) in self.planes.iter().zip(&mut band.rows) {
                        plane.read_rows(simd, top / 4, rows);
                    }
                    for row in top..part.height().min(top + 4) {
                        band.write_row(simd, row % 4, &stream, part.row(row));
                    }
                }
            },
        )
    }

    /// Gives each pixel the mean of its samples in `from`, which is open.
    #[inline(never)]
    fn resolve<S: Simd>(&mut self, simd: S, part: Part<'_>, from: &Self, from_part: Part<'_>) {
        self.make_room(part);
        self.state = State::InPlanes;
        let codec = &part.attached.codec;
        let count = codec.words();
        simd.vectorize(
            #[inline(always)]
            || {
                let Aligned([words, colors @ ..]): &mut Aligned<[TexelBatch; 1 + MAX_SAMPLES]> =
                    &mut Aligned([[[0; BATCH]; 4]; 1 + MAX_SAMPLES]);
                let sample_count = from_part.attached.grid.samples as usize;
                let samples = &from.planes[..sample_count * count];
                for batch in 0..part.height().next_multiple_of(4).min(BATCHES) {
                    // Away from edges the samples are all alike, and the mean of equal levels is that level.
                    let are_alike = matches!(codec.encoding, Encoding::Unorm | Encoding::Srgb)
                        && samples.iter().zip(&samples[count..]).all(
                            #[inline(always)]
                            |(plane, next)| are_equal(simd, &plane.batches()[batch], &next.batches()[batch]),
                        );
                    if are_alike {
                        for (plane, sample) in self.planes.iter_mut().zip(&samples[..count]) {
                            plane.batches_mut()[batch] = sample.batches()[batch];
                        }
                        continue;
                    }
                    for (planes, colors) in samples.chunks(count).zip(colors.iter_mut()) {
                        for (words, plane) in words.iter_mut().zip(planes) {
                            *words = plane.batches()[batch];
                        }
                        from_part.attached.codec.decode_batch(simd, words, 0b1111, colors);
                    }
                    each!(c in 4 => {
                        let mean: Batch<f32> = resolve(sample_count, #[inline(always)] |sample| bytemuck::cast(colors[sample][c]));
                        for (word, mean) in colors[0][c].iter_mut().zip(mean) {
                            *word = mean.to_word();
                        }
                    });
                    codec.encode_batch(simd, colors[0].each_ref(), words);
                    for (plane, words) in self.planes.iter_mut().zip(&words[..count]) {
                        plane.batches_mut()[batch] = *words;
                    }
                }
            },
        )
    }
}

impl TileBuffer {
    /// Visits each attachment's surface.
    #[inline(always)]
    fn for_each(
        &mut self,
        framebuffer: &Framebuffer<'_>,
        mut visit: impl FnMut(&mut Surface, &Attached<'_>),
    ) {
        let surfaces = [&mut self.depth, &mut self.stencil].into_iter().chain(&mut self.colors);
        let attachments = [&framebuffer.depth, &framebuffer.stencil].into_iter().chain(&framebuffer.colors);
        for (surface, attached) in surfaces.zip(attachments) {
            if let Some(attached) = attached {
                visit(surface, attached);
            }
        }
    }

    pub fn begin(&mut self, framebuffer: &Framebuffer<'_>, duties: Duties) {
        self.colors.resize_with(framebuffer.colors.len().max(self.colors.len()), Surface::default);
        self.for_each(framebuffer, |surface, attached| {
            let is_cleared = duties.clears && attached.operations.clear.is_some();
            surface.state = if is_cleared { State::ToClear } else { State::InMemory };
        });
    }

    pub fn end<S: Simd>(&mut self, simd: S, framebuffer: &Framebuffer<'_>, tile: &Tile, duties: Duties) {
        for (slot, target) in framebuffer.resolves.iter().filter(|_| duties.ends) {
            let Some(attached) = &framebuffer.colors[*slot] else { continue };
            let [from, to] = [attached, target].map(|attached| Part { attached, tile });
            self.colors[*slot].open(simd, from, false);
            self.resolved.resolve(simd, to, &self.colors[*slot], from);
            self.resolved.close(simd, to);
        }
        self.for_each(framebuffer, |surface, attached| {
            let part = Part { attached, tile };
            if duties.ends && attached.operations.discards {
                part.fill(simd, [0; 4]);
            } else {
                surface.close(simd, part);
            }
        });
    }
}
