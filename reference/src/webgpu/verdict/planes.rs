//! A pass's attachments: what they held before it, and what the device left in them.

use std::sync::atomic::Ordering::Relaxed;

use wgpu_types::TextureFormat;

use super::Seen;
use super::expected::Expected;
use super::interpreter::{Bound, Format};
use super::merger::Sample;
use crate::number::Word;
use crate::precision::Profile;
use crate::webgpu::command::{Output, RenderTargets};
use crate::webgpu::render::attachments::{Attached, Framebuffer};
use crate::webgpu::resource::buffer::load;

/// One attachment or resolve target.
pub(super) struct Plane<'a> {
    pub attached: Attached<'a>,
    pub format: Format<'a>,
    /// What its clear may leave.
    clear: Option<[Bound; 4]>,
    /// `None` if it is read only.
    pub output: Option<&'a Output>,
    seen: Option<&'a [u32]>,
    expected: Option<&'a [u32]>,
}

impl Plane<'_> {
    pub fn words_per_sample(&self) -> usize {
        self.attached.grid.bytes.div_ceil(4)
    }

    fn row_of<'w>(&self, words: &'w [u32], y: u32) -> &'w [u32] {
        let length = self.attached.row(y).len();
        &words[y as usize * length..][..length]
    }

    /// What the device left in a row, if that can be read back.
    pub fn seen_row(&self, y: u32) -> Option<&[u32]> {
        Some(self.row_of(self.seen?, y))
    }

    /// What the reference left there.
    pub fn expected_row(&self, y: u32) -> Option<&[u32]> {
        Some(self.row_of(self.expected?, y))
    }

    /// What the device left in a sample, if that can be read back.
    pub fn seen_words(&self, [x, y]: [i32; 2], sample: usize) -> Option<&[u32]> {
        let grid = self.attached.grid;
        let words = self.words_per_sample();
        let index = (y as usize * grid.size[0] as usize + x as usize) * grid.samples as usize + sample;
        Some(&self.seen?[index * words..][..words])
    }

    /// The same, as the scalars of its four channels.
    pub fn seen(&self, pixel: [i32; 2], sample: usize) -> Option<[u32; 4]> {
        self.seen_words(pixel, sample).map(|words| self.format.decoded(words))
    }

    /// Whether the device left what was there before the pass, as far as can be seen.
    pub fn is_as_before(&self, pixel: [i32; 2], sample: usize) -> bool {
        self.seen_words(pixel, sample).is_none_or(|words| {
            self.attached.sample(pixel, sample).iter().map(load).eq(words.iter().copied())
        })
    }

    /// Whether the device left just what the reference would, where nothing is drawn.
    pub fn is_untouched(&self, pixel: [i32; 2], sample: usize) -> bool {
        match (self.attached.operations.clear, self.seen_words(pixel, sample)) {
            _ if self.attached.operations.dont_care => true,
            (Some(clear), Some(words)) => clear[..words.len()] == *words,
            _ => self.is_as_before(pixel, sample),
        }
    }

    /// What a sample may hold before the first draw.
    pub fn start(&self, pixel: [i32; 2], sample: usize) -> [Bound; 4] {
        let is_unknown = self.attached.operations.dont_care || self.attached.grid.is_unknown.load(Relaxed);
        self.clear.unwrap_or_else(|| {
            self.format
                .codec
                .read(self.attached.sample(pixel, sample))
                .map(|word| if is_unknown { Bound::ANY } else { Bound::exact(word) })
        })
    }
}

pub(super) struct Planes<'a> {
    pub colors: Vec<Option<Plane<'a>>>,
    /// By the slot that each resolves.
    pub resolves: Vec<Option<Plane<'a>>>,
    pub depth: Option<Plane<'a>>,
    pub stencil: Option<Plane<'a>>,
}

impl<'a> Planes<'a> {
    pub fn new(
        profile: &'a Profile,
        targets: &RenderTargets,
        framebuffer: &Framebuffer<'a>,
        seen: &'a Seen,
        expected: Option<&'a Expected>,
    ) -> Self {
        let plane = |attached: Attached<'a>, texture: TextureFormat, clear: Option<[f32; 4]>| {
            let found = seen.iter().find(|(output, _)| {
                output.rows().first().is_some_and(|row| row.as_ptr() == attached.row(0).as_ptr())
            });
            let format = Format { codec: attached.codec, texture, profile };
            let exact = attached.operations.clear.map(|words| attached.codec.decode(words).map(Bound::exact));
            let rounded = clear.filter(|_| !attached.codec.is_integer()).map(|color| {
                [0, 1, 2, 3].map(|c| {
                    if attached.codec.bits(c) == 0 {
                        Bound::ANY
                    } else {
                        format.stored(c, Bound::exact(color[c].to_word()))
                    }
                })
            });
            Plane {
                attached,
                format,
                clear: rounded.or(exact),
                output: found.map(|(output, _)| output),
                seen: found.and_then(|(_, words)| words.as_deref()),
                expected: found.and_then(|(output, _)| expected?.words_of(output)),
            }
        };
        let mut colors = Vec::new();
        let mut resolves = Vec::new();
        for (slot, (given, attached)) in targets.colors.iter().zip(&framebuffer.colors).enumerate() {
            let (texture, clear) =
                given.as_ref().map(|one| (one.view.texture.shape.format, one.operations.clear)).unzip();
            colors.push(attached.zip(texture).map(|(attached, texture)| {
                plane(attached, texture, clear.flatten().map(|color| color.map(|c| c as f32)))
            }));
            let target = framebuffer.resolves.iter().find(|(from, _)| *from == slot);
            resolves.push(target.zip(texture).map(|((_, target), texture)| plane(*target, texture, None)));
        }
        let of_both = |attached: Option<Attached<'a>>| {
            let both = targets.depth_stencil.as_ref()?;
            Some(plane(attached?, both.view.texture.shape.format, both.depth.clear.map(|depth| [depth; 4])))
        };
        Self { colors, resolves, depth: of_both(framebuffer.depth), stencil: of_both(framebuffer.stencil) }
    }

    pub fn attachments(&self) -> impl Iterator<Item = &Plane<'a>> {
        self.colors.iter().chain([&self.depth, &self.stencil]).flatten()
    }

    pub fn start(&self, pixel: [i32; 2], sample: usize) -> Sample {
        let of = |plane: &Option<Plane<'_>>| {
            plane.as_ref().map_or([Bound::ANY; 4], |plane| plane.start(pixel, sample))
        };
        Sample {
            colors: self.colors.iter().map(of).collect(),
            depth: of(&self.depth)[0],
            stencil: of(&self.stencil)[0],
        }
    }
}
