//! Cuts memory into pages and pieces, so that a small change to a large resource costs little to save or to hash.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use wgpu_types::{Extent3d, Origin3d, TextureAspect};

use super::{Memory, Output, TextureBox};
use crate::webgpu::resource::buffer::load;
use crate::webgpu::resource::runs::{are_zeros, read_words};
use crate::webgpu::resource::{BufferRange, codec_of};

const PAGE_WORDS: usize = Output::PAGE_BYTES / 4;
const MAX_PIECE_BYTES: usize = 1 << 20;

impl Memory<'_> {
    /// Returns the size of the reference's copy, in which each texel has whole words and blocks are also decoded.
    pub fn held_bytes(self) -> u64 {
        let mut bytes = 0;
        for part in self.parts() {
            bytes += size_of_val(part.part_words()) as u64;
            if let Output::Texels(TextureBox { texture, size, .. }) = &part
                && texture.shape.format.is_compressed()
                && let Ok(decoded) = codec_of(texture.shape.format, TextureAspect::All)
            {
                let texels = u64::from(size.width * size.height) * u64::from(size.depth_or_array_layers);
                bytes += texels * decoded.bytes() as u64;
            }
        }
        bytes
    }
}

impl Output {
    /// Pages are numbered from the start of [`whole`](Self::whole). The last may be shorter.
    pub const PAGE_BYTES: usize = 64 << 10;

    /// Returns all the words of [`whole`](Self::whole).
    pub fn part_words(&self) -> &[AtomicU32] {
        match self {
            Self::Words(range) => range.buffer.words(),
            Self::Texels(_) => self.grid().map_or(&[], |grid| grid.words()),
        }
    }

    /// Returns how many pages [`whole`](Self::whole) has.
    pub fn page_count(&self) -> usize {
        self.part_words().len().div_ceil(PAGE_WORDS)
    }

    /// Returns the ranges of [`part_words`](Self::part_words) that it has, in order.
    fn word_ranges(&self) -> Vec<Range<usize>> {
        let first_address = self.part_words().as_ptr().addr();
        let mut ranges = Vec::<Range<usize>>::new();
        for row in self.rows().into_iter().filter(|row| !row.is_empty()) {
            let start = (row.as_ptr().addr() - first_address) / 4;
            match ranges.last_mut() {
                Some(last) if last.end == start => last.end += row.len(),
                _ => ranges.push(start..start + row.len()),
            }
        }
        ranges
    }

    /// Returns each page that it touches, and whether it covers that page wholly.
    pub fn pages(&self) -> Vec<(usize, bool)> {
        let word_count = self.part_words().len();
        let mut pages = Vec::new();
        for range in self.word_ranges() {
            for page in range.start / PAGE_WORDS..range.end.div_ceil(PAGE_WORDS) {
                let end = word_count.min((page + 1) * PAGE_WORDS);
                pages.push((page, range.start <= page * PAGE_WORDS && end <= range.end));
            }
        }
        pages.dedup();
        pages
    }

    /// Returns the words of one page.
    pub fn page(&self, page: usize) -> &[AtomicU32] {
        let rest = &self.part_words()[page * PAGE_WORDS..];
        &rest[..rest.len().min(PAGE_WORDS)]
    }

    /// Says whether a page holds only zeros.
    pub fn is_page_blank(&self, page: usize) -> bool {
        are_zeros(self.page(page))
    }

    /// Returns a page's words as little-endian bytes, without the words of zeros at its end.
    pub fn save_page(&self, page: usize) -> Vec<u8> {
        let words = self.page(page);
        if are_zeros(words) {
            return Vec::new();
        }
        let count = words.iter().rposition(|word| load(word) != 0).map_or(0, |last| last + 1);
        let mut bytes = vec![0; 4 * count];
        read_words(words, bytes.as_chunks_mut().0);
        bytes
    }

    /// Says whether it holds these words, and zeros after them.
    pub fn holds(&self, mut words: &[u32]) -> bool {
        self.rows().into_iter().all(|row| {
            let (listed, blank) = row.split_at(row.len().min(words.len()));
            let is_same = listed.iter().zip(words).all(|(word, &value)| load(word) == value);
            words = &words[listed.len()..];
            is_same && are_zeros(blank)
        })
    }

    /// Cuts it into ranges of bytes, or bands of rows in one layer, of at most 1 MiB. What is no larger stays whole.
    pub fn pieces(&self) -> Vec<Self> {
        let rows = self.rows();
        let row_bytes = rows.first().map_or(0, |row| size_of_val(*row));
        if rows.len() * row_bytes <= MAX_PIECE_BYTES {
            return vec![self.clone()];
        }
        let mut pieces = Vec::new();
        match self {
            Self::Words(BufferRange { buffer, bytes }) => {
                for start in bytes.clone().step_by(MAX_PIECE_BYTES) {
                    let bytes = start..bytes.end.min(start + MAX_PIECE_BYTES);
                    pieces.push(Self::Words(BufferRange { buffer: buffer.clone(), bytes }));
                }
            }
            Self::Texels(part @ TextureBox { origin, size, .. }) => {
                let (_, block_height) = part.texture.shape.format.block_dimensions();
                let band_height = block_height * (MAX_PIECE_BYTES / row_bytes).max(1) as u32;
                for z in origin.z..origin.z + size.depth_or_array_layers {
                    for top in (0..size.height).step_by(band_height as usize) {
                        let height = band_height.min(size.height - top);
                        pieces.push(Self::Texels(TextureBox {
                            origin: Origin3d { x: origin.x, y: origin.y + top, z },
                            size: Extent3d { width: size.width, height, depth_or_array_layers: 1 },
                            ..part.clone()
                        }));
                    }
                }
            }
        }
        pieces
    }
}
