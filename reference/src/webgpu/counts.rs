//! How much work a pass is. The counts are the same at any thread count and SIMD level.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use viewproof_base::Size;

use super::render::quads::Quad;
use super::shader::{Wave, Work};

/// What an executor has done.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "as in the device's costs")]
pub struct Counts {
    pub draws: u64,
    pub dispatches: u64,
    pub primitives: u64,
    pub fragments: u64,
    pub overdraw: u64,
    pub shader_steps: u64,
    pub texture_reads: u64,
}

/// The work of all threads' waves.
#[derive(Default)]
pub(crate) struct SharedWork([AtomicU64; 2]);

impl SharedWork {
    pub fn take_from(&self, wave: &mut Wave) {
        self.add(std::mem::take(&mut wave.work));
    }

    pub fn add(&self, Work { steps, texture_reads }: Work) {
        self.0[0].fetch_add(steps, Relaxed);
        self.0[1].fetch_add(texture_reads, Relaxed);
    }

    pub fn take(&self) -> Work {
        let [steps, texture_reads] = self.0.each_ref().map(|count| count.swap(0, Relaxed));
        Work { steps, texture_reads }
    }
}

/// Which pixels a pass has shaded: four bits for each quad. A quad lies in one tile, so no two threads share one.
pub(crate) struct ShadedPixels {
    quads: Vec<AtomicU8>,
    across: usize,
}

impl ShadedPixels {
    pub fn new(size: Size) -> Self {
        let [across, down] = [size.width(), size.height()].map(|side| side.div_ceil(2) as usize);
        Self { quads: bytemuck::zeroed_vec(across * down), across }
    }

    /// It gives how many of these pixels had been shaded before.
    #[inline(always)]
    pub fn add(&self, Quad { origin: [x, y], .. }: &Quad, pixels: u8) -> u32 {
        let quad = &self.quads[*y as usize / 2 * self.across + *x as usize / 2];
        let before = quad.load(Relaxed);
        quad.store(before | pixels, Relaxed);
        (before & pixels).count_ones()
    }
}
