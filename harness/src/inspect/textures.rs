//! Any level and layer of any texture, before and after a pass or one of its calls.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use viewproof_core::output::Picture;
use viewproof_core::private::lock;
use viewproof_device::capture::Work;
use viewproof_reference::private::command::{Command, Memory, Output, PassCommand};
use viewproof_reference::private::debug::{Image, Textures};
use viewproof_reference::private::resource::Texture;
use viewproof_reference::private::shader::Resource;
use viewproof_reference::private::wgpu_types::{TextureDimension, TextureViewDimension};

use super::{Inspector, Paused, PixelValues, Surface, number_named};
use crate::Error;

/// More than the attachments of one pass in two views.
const MAX_CACHED_IMAGES: usize = 24;

/// One of a capture's textures.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "the manual lists the fields")]
pub struct TextureEntry {
    pub number: usize,
    pub label: String,
    pub format: String,
    /// Its width, its height, and its layers or slices.
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: u32,
    /// What its third side counts: `layer`, `face` or `slice`.
    pub layer_noun: &'static str,
    /// Whether it has a stencil beside its depth.
    pub has_two_aspects: bool,
}

/// Returns the address of each texture that is bound as a cube.
fn cubes_in(work: &Work) -> HashSet<usize> {
    let mut groups = HashSet::new();
    let mut cubes = HashSet::new();
    for step in &work.steps {
        let Some(Command::Pass { commands, .. }) = step.as_pass() else { continue };
        for command in commands {
            let PassCommand::SetBindGroup { group: Some(group), .. } = command else { continue };
            if !groups.insert(Arc::as_ptr(group)) {
                continue;
            }
            for resource in group.entries.values().flat_map(|elements| elements.iter()) {
                if let Resource::Texture(view) = resource
                    && let Some(TextureViewDimension::Cube | TextureViewDimension::CubeArray) =
                        view.shape.dimension
                {
                    cubes.insert(Memory::Texture(&view.texture).address());
                }
            }
        }
    }
    cubes
}

impl TextureEntry {
    pub(super) fn all_of(work: &Work) -> Vec<Self> {
        let cubes = cubes_in(work);
        let entry = |(number, texture): (usize, &Arc<Texture>)| {
            let shape = &texture.shape;
            Self {
                number,
                label: shape.label.clone(),
                format: format!("{:?}", shape.format),
                size: [shape.size.width, shape.size.height, shape.size.depth_or_array_layers],
                levels: shape.mip_level_count,
                samples: shape.sample_count,
                layer_noun: match shape.dimension {
                    TextureDimension::D3 => "slice",
                    _ if cubes.contains(&Memory::Texture(texture).address()) => "face",
                    _ => "layer",
                },
                has_two_aspects: shape.format.is_combined_depth_stencil_format(),
            }
        };
        work.textures.iter().enumerate().map(entry).collect()
    }
}

/// One surface, before and after a pass or a call.
pub(super) struct Images {
    pub surface: Surface,
    pub before: Image,
    /// What a pass discards is shown as it was just before that.
    pub after: Image,
    pub is_attachment: bool,
    pub is_discarded: bool,
}

/// The latest images, each with its pass and its call. A pointer that moves asks for the same again and again.
pub(super) type ImageCache = Vec<((usize, Option<u32>), Arc<Images>)>;

fn images_of(textures: Textures<'_>, surfaces: &[Surface]) -> Result<Vec<Image>, Error> {
    surfaces.iter().map(|&surface| Ok(Image::of(&textures.region(surface)?)?)).collect()
}

impl Paused<'_> {
    /// Returns the first layer of each attachment and storage texture.
    pub(super) fn written_surfaces(self) -> Vec<Surface> {
        self.pass.outputs().iter().filter_map(|output| self.textures.surface(output)).collect()
    }

    /// Returns the view that draws into a surface, if that is an attachment.
    fn view_index_of(self, surface: Surface) -> Result<Option<u32>, Error> {
        let Command::Pass { targets: Some(targets), .. } = self.pass else { return Ok(None) };
        Ok(targets.view_index_of(&self.textures.region(surface)?))
    }

    /// Returns the attachments that it does not clear.
    pub(super) fn loaded_surfaces(self) -> Vec<Surface> {
        let Command::Pass { targets: Some(targets), .. } = self.pass else { return Vec::new() };
        targets.loaded_aspects().iter().filter_map(|output| self.textures.surface(output)).collect()
    }
}

impl Inspector {
    /// In the order of their numbers.
    pub fn textures(&self) -> &[TextureEntry] {
        &self.textures
    }

    /// By its number, or else the last with this label.
    pub fn texture_named(&self, name: &str) -> Result<usize, Error> {
        number_named(["texture", "textures"], name, self.textures.iter().map(|texture| &texture.label))
    }

    fn read_images(
        &self,
        pass: usize,
        call: Option<u32>,
        surfaces: &[Surface],
    ) -> Result<Vec<Images>, Error> {
        let mut uses = Vec::new();
        let (before, after) = self.before(pass, |paused| {
            let mut stepper = paused.stepper();
            for &surface in surfaces {
                let region = Output::Texels(paused.textures.region(surface)?);
                let is_discarded = call.is_none() && paused.pass.discards(&region);
                uses.push((paused.view_index_of(surface)?.is_some(), is_discarded));
            }
            if let Some(call) = call {
                paused.with_call(call, |_| ())?;
                stepper.seek(call)?;
            }
            let before = images_of(paused.textures, surfaces)?;
            // The player has run the whole pass, but what that discards is gone.
            if call.is_none() && !uses.iter().any(|&(_, is_discarded)| is_discarded) {
                return Ok((before, None));
            }
            stepper.seek(call.map_or(u32::MAX, |call| call + 1))?;
            Ok((before, Some(images_of(paused.textures, surfaces)?)))
        })?;
        let after = match after {
            Some(after) => after,
            None => {
                let player = &mut *lock(&self.player);
                player.seek(self.step_of(pass)? + 1)?;
                images_of(Textures(&player.work().textures), surfaces)?
            }
        };
        let all = surfaces.iter().zip(before).zip(after).zip(uses);
        Ok(all
            .map(|(((&surface, before), after), (is_attachment, is_discarded))| Images {
                surface,
                before,
                after,
                is_attachment,
                is_discarded,
            })
            .collect())
    }

    fn all_images(
        &self,
        pass: usize,
        call: Option<u32>,
        surfaces: &[Surface],
    ) -> Result<Vec<Arc<Images>>, Error> {
        let cache = &mut *lock(&self.images);
        let cached = |surface: &Surface| {
            let (_, images) =
                cache.iter().find(|(key, images)| *key == (pass, call) && images.surface == *surface)?;
            Some(images.clone())
        };
        if let Some(all) = surfaces.iter().map(cached).collect() {
            return Ok(all);
        }
        cache.retain(|((other, _), _)| *other == pass);
        cache.drain(..cache.len().saturating_sub(MAX_CACHED_IMAGES));
        let all = Vec::from_iter(self.read_images(pass, call, surfaces)?.into_iter().map(Arc::new));
        cache.extend(all.iter().map(|images| ((pass, call), images.clone())));
        Ok(all)
    }

    /// Around one call of the pass, or else around all of it.
    pub(super) fn images(
        &self,
        pass: usize,
        call: Option<u32>,
        surface: Surface,
    ) -> Result<Arc<Images>, Error> {
        Ok(self.all_images(pass, call, &[surface])?.remove(0))
    }

    /// Those of its attachments and storage textures.
    pub(super) fn attachments(&self, pass: usize) -> Result<Vec<Arc<Images>>, Error> {
        let surfaces = self.before(pass, |paused| Ok(paused.written_surfaces()))?;
        self.all_images(pass, None, &surfaces)
    }

    /// What a texel holds before and after one call of the pass, or else before and after all of it.
    pub fn texel(
        &self,
        pass: usize,
        call: Option<u32>,
        surface: Surface,
        texel: [u32; 2],
    ) -> Result<PixelValues, Error> {
        Textures(&lock(&self.player).work().textures).texel(surface, texel)?;
        Ok(PixelValues::new(&*self.images(pass, call, surface)?, texel))
    }

    /// What a surface holds after one call of the pass, or else after all of it, and in words how values became colours.
    pub fn picture(
        &self,
        pass: usize,
        call: Option<u32>,
        surface: Surface,
    ) -> Result<(Picture, String), Error> {
        let after = &self.images(pass, call, surface)?.after;
        Ok((after.picture(0, None), after.legend(None)))
    }

    /// Tints a draw's pixels in a picture of one of its pass's attachments.
    pub(super) fn light_up(
        &self,
        pass: usize,
        draw: u32,
        surface: Surface,
        picture: &Picture,
    ) -> Result<Picture, Error> {
        self.before(pass, |paused| {
            let view_index = paused.view_index_of(surface)?.ok_or_else(|| {
                Error::Input(format!("texture {} is no attachment of pass {pass} there", surface.texture))
            })?;
            paused.with_call(draw, |_| ())?;
            Ok(paused.executor.light_up(paused.pass, draw, view_index, picture)?)
        })
    }
}
