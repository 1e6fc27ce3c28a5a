//! Records a plan's passes.

use viewproof_core::backend::BackendError;
use viewproof_core::model::Vertex;
use viewproof_core::plan::{
    Backdrop, BlendedRun, BufferId, CopyPass, Draw, EffectPass, ScenePass, Transparency,
};
use viewproof_core::{Rect, srgb};
use wgpu::{BindGroup, CommandEncoder, LoadOp, RenderPass};

use crate::effects::Effects;
use crate::pipelines::{MeshKey, Output, Pipelines, ScreenPass};
use crate::resources::{GpuImage, GpuSlot, Resources};
use crate::scratch::Scratch;

type Attachment<'a, V> = Option<(&'a GpuImage, LoadOp<V>)>;

const TRANSPARENT: LoadOp<wgpu::Color> = LoadOp::Clear(wgpu::Color::TRANSPARENT);
const FARTHEST: LoadOp<f32> = LoadOp::Clear(0.0);

pub(crate) struct Encoder<'a> {
    pub commands: &'a mut CommandEncoder,
    pub resources: &'a Resources,
    pub pipelines: &'a mut Pipelines,
    pub frame_data: Option<BufferId>,
    /// Of the plan's pass that is being recorded, for debuggers.
    pub label: String,
}

fn clear([r, g, b, a]: [f64; 4]) -> LoadOp<wgpu::Color> {
    LoadOp::Clear(wgpu::Color { r, g, b, a })
}

impl<'a> Encoder<'a> {
    pub fn copy(&mut self, pass: &CopyPass) -> Result<(), BackendError> {
        let Resources { images, device, layouts, .. } = self.resources;
        let from = images.get(pass.from)?;
        let to = images.get(pass.to)?;
        let Rect { x, y, size } = pass.rect;
        let format = to.texture().format();
        if pass.force_opaque || format.remove_srgb_suffix() != from.texture().format() {
            let mut render = self.begin(Some((to, TRANSPARENT)), None);
            self.cover(
                &mut render,
                ScreenPass::Capture(format),
                from.as_source(device, layouts),
                [x as i32, y as i32],
            );
        } else {
            let source = wgpu::TexelCopyTextureInfo {
                origin: wgpu::Origin3d { x, y, z: 0 },
                ..from.texture().as_image_copy()
            };
            let extent =
                wgpu::Extent3d { width: size.width(), height: size.height(), depth_or_array_layers: 1 };
            self.commands.copy_texture_to_texture(source, to.texture().as_image_copy(), extent);
        }
        Ok(())
    }

    pub fn effect(&mut self, pass: &EffectPass, effects: &mut Effects) -> Result<(), BackendError> {
        let Resources { images, device, layouts, .. } = self.resources;
        let (pipeline, inputs) = effects.prepare(pass, self.resources)?;
        let slot = self.slot()?;
        let mut render = self.begin_over(images.get(pass.target)?, pass.rect);
        render.set_pipeline(&pipeline);
        render.set_bind_group(0, &slot.as_records, &[pass.record_offset_bytes, 0]);
        render.set_bind_group(1, &inputs, &[]);
        render.set_bind_group(2, slot.as_words(device, layouts), &[]);
        draw_cover(&mut render, [-(pass.rect.x as i32), -(pass.rect.y as i32)]);
        Ok(())
    }

    pub fn scene(&mut self, pass: &ScenePass, scratch: &Scratch) -> Result<(), BackendError> {
        match (pass.target.map(|target| self.resources.images.get(target)).transpose()?, pass.backdrop) {
            (None, _) => {}
            (Some(target), Backdrop::Color(color)) if pass.multisampled => {
                self.multisampled(pass, scratch, target, color)?
            }
            // With nothing to blend, the target is all that a view needs.
            (Some(target), Backdrop::Color(color))
                if is_whole(target, pass.rect) && pass.layers.iter().all(Vec::is_empty) =>
            {
                let encoded = clear(srgb::encode(color).map(|level| f64::from(level) / 255.0));
                let depth = (!pass.draws.is_empty()).then(|| (scratch.depth(), FARTHEST));
                let mut render = self.begin(Some((target, encoded)), depth);
                self.draw(&mut render, pass, Output::Encoded, opaque(pass))?;
            }
            (Some(target), _) => self.layered(pass, scratch, target)?,
        }
        if let Some(surfaces) = pass.surfaces {
            let surfaces = self.resources.images.get(surfaces)?;
            let mut render = self.begin(Some((surfaces, TRANSPARENT)), Some((scratch.depth(), FARTHEST)));
            self.draw(&mut render, pass, Output::Surfaces, opaque(pass).chain(blended(pass, &pass.layers)))?;
        }
        Ok(())
    }

    fn multisampled(
        &mut self,
        pass: &ScenePass,
        scratch: &Scratch,
        target: &GpuImage,
        color: [f32; 4],
    ) -> Result<(), BackendError> {
        let [samples, depth] = scratch.multisampled();
        let resolved = scratch.color(0);
        let output = Output::Linear { blended_writes_depth: pass.transparency == Transparency::Layers };
        let mut render = self.begin_resolving(
            Some((samples, clear(color.map(f64::from)))),
            Some((depth, FARTHEST)),
            Some(resolved),
        );
        self.draw(&mut render, pass, output, opaque(pass).chain(blended(pass, &pass.layers)))?;
        drop(render);
        self.finish_into(
            target,
            pass.rect,
            ScreenPass::Encode,
            resolved.as_source(&self.resources.device, &self.resources.layouts),
        );
        Ok(())
    }

    fn layered(
        &mut self,
        pass: &ScenePass,
        scratch: &Scratch,
        target: &GpuImage,
    ) -> Result<(), BackendError> {
        let Resources { images, device, layouts, .. } = self.resources;
        let output = Output::Linear { blended_writes_depth: pass.transparency == Transparency::Layers };
        let start = match pass.backdrop {
            Backdrop::Color(color) => clear(color.map(f64::from)),
            Backdrop::Image(image) => {
                let mut render = self.begin(Some((scratch.color(0), TRANSPARENT)), None);
                self.cover(
                    &mut render,
                    ScreenPass::Decode,
                    images.get(image)?.as_source(device, layouts),
                    [0; 2],
                );
                LoadOp::Load
            }
            other => {
                return Err(BackendError::refused(format_args!(
                    "the wgpu backend cannot draw over {other:?}"
                )));
            }
        };
        // A single blended layer has nothing to be sorted against, so it blends straight onto the diffuse one.
        let both = pass.layers.iter().all(|runs| !runs.is_empty());
        let mut render = self.begin(Some((scratch.color(0), start)), Some((scratch.depth(), FARTHEST)));
        self.draw(
            &mut render,
            pass,
            output,
            opaque(pass).chain(blended(pass, if both { &[] } else { &pass.layers })),
        )?;
        drop(render);
        if both {
            let mut render = self.begin(None, Some((scratch.alpha_depth(), FARTHEST)));
            self.cover(
                &mut render,
                ScreenPass::CopyDepth,
                scratch.depth().as_source(device, layouts),
                [0; 2],
            );
            drop(render);
            for (layer, depth) in [scratch.alpha_depth(), scratch.depth()].into_iter().enumerate() {
                let mut render =
                    self.begin(Some((scratch.color(layer + 1), TRANSPARENT)), Some((depth, LoadOp::Load)));
                self.draw(&mut render, pass, output, blended(pass, &pass.layers[layer..=layer]))?;
            }
        }
        let (screen, source) = if both {
            (ScreenPass::Composite, scratch.as_layers(layouts))
        } else {
            (ScreenPass::Encode, scratch.color(0).as_source(device, layouts))
        };
        self.finish_into(target, pass.rect, screen, source);
        Ok(())
    }

    fn finish_into(&mut self, target: &GpuImage, rect: Rect, screen: ScreenPass, source: &BindGroup) {
        let mut render = self.begin_over(target, rect);
        self.cover(&mut render, screen, source, [-(rect.x as i32), -(rect.y as i32)]);
    }

    /// Begins a pass that replaces all of `rect`, and nothing else.
    fn begin_over(&mut self, target: &GpuImage, rect: Rect) -> RenderPass<'static> {
        let mut render =
            self.begin(Some((target, if is_whole(target, rect) { TRANSPARENT } else { LoadOp::Load })), None);
        render.set_scissor_rect(rect.x, rect.y, rect.size.width(), rect.size.height());
        render
    }

    fn begin(
        &mut self,
        color: Attachment<'_, wgpu::Color>,
        depth: Attachment<'_, f32>,
    ) -> RenderPass<'static> {
        self.begin_resolving(color, depth, None)
    }

    fn begin_resolving(
        &mut self,
        color: Attachment<'_, wgpu::Color>,
        depth: Attachment<'_, f32>,
        resolved: Option<&GpuImage>,
    ) -> RenderPass<'static> {
        let store = wgpu::StoreOp::Store;
        let color = color.map(|(image, load)| {
            let ops = wgpu::Operations { load, store };
            Some(wgpu::RenderPassColorAttachment {
                view: &image.view,
                depth_slice: None,
                resolve_target: resolved.map(|image| &image.view),
                ops,
            })
        });
        let depth_stencil_attachment = depth.map(|(image, load)| {
            let depth_ops = Some(wgpu::Operations { load, store });
            wgpu::RenderPassDepthStencilAttachment { view: &image.view, depth_ops, stencil_ops: None }
        });
        let descriptor = wgpu::RenderPassDescriptor {
            label: Some(&self.label),
            color_attachments: color.as_slice(),
            depth_stencil_attachment,
            ..Default::default()
        };
        self.commands.begin_render_pass(&descriptor).forget_lifetime()
    }

    fn cover(
        &mut self,
        render: &mut RenderPass<'_>,
        screen: ScreenPass,
        source: &BindGroup,
        shift: [i32; 2],
    ) {
        render.set_pipeline(self.pipelines.screen(screen));
        render.set_bind_group(0, source, &[]);
        draw_cover(render, shift);
    }

    fn slot(&self) -> Result<&'a GpuSlot, BackendError> {
        self.resources.slots.get(
            self.frame_data.ok_or_else(|| BackendError::refused("a plan that draws has no frame data"))?,
        )
    }

    fn draw<'p>(
        &mut self,
        render: &mut RenderPass<'_>,
        pass: &ScenePass,
        output: Output,
        draws: impl Iterator<Item = (&'p Draw, Option<&'p BlendedRun>)>,
    ) -> Result<(), BackendError> {
        let Resources { device, layouts, meshes, no_mesh, .. } = self.resources;
        for (draw, run) in draws {
            let slot = self.slot()?;
            let key = MeshKey::new(pass, draw, output);
            let geometry = draw.geometry;
            let mesh = geometry.mesh.map(|id| meshes.get(id)).transpose()?;
            render.set_pipeline(self.pipelines.mesh(key));
            render.set_bind_group(
                0,
                &slot.as_records,
                &[draw.record_offset_bytes, pass.record_offset_bytes.unwrap_or(0)],
            );
            render.set_bind_group(1, self.resources.textures_of(pass, draw), &[]);
            let (first, count) = run
                .map_or((0, geometry.triangles), |run| (run.triangles.offset_bytes / 4, run.triangles.count));
            let corners = 3 * first..3 * (first + count);
            if key.fetches() {
                render.set_bind_group(2, slot.as_words(device, layouts), &[]);
                render.set_bind_group(3, mesh.unwrap_or(no_mesh).as_words(device, layouts), &[]);
                render.draw(corners, 0..1);
                continue;
            }
            let vertices = geometry.vertices.map_or(mesh.unwrap_or(no_mesh).vertices.slice(..), |span| {
                let start = u64::from(span.offset_bytes);
                slot.buffer.slice(start..start + u64::from(span.count) * size_of::<Vertex>() as u64)
            });
            render.set_vertex_buffer(0, vertices);
            match mesh {
                Some(mesh) => {
                    render.set_index_buffer(mesh.indices.slice(..), wgpu::IndexFormat::Uint32);
                    render.draw_indexed(corners, 0, 0..1);
                }
                None => render.draw(corners, 0..1),
            }
        }
        Ok(())
    }
}

/// Each pixel reads the source's pixel that is `shift` further on.
fn draw_cover(render: &mut RenderPass<'_>, shift: [i32; 2]) {
    let [x, y] = shift.map(|pixels| (pixels + 0x4000) as u32);
    let packed = x | y << 15;
    render.draw(0..3, packed..packed + 1);
}

fn is_whole(target: &GpuImage, rect: Rect) -> bool {
    [target.texture().width(), target.texture().height()] == [rect.size.width(), rect.size.height()]
}

fn opaque(pass: &ScenePass) -> impl Iterator<Item = (&Draw, Option<&BlendedRun>)> {
    pass.draws.iter().filter(|draw| !draw.blended).map(|draw| (draw, None))
}

fn blended<'p>(
    pass: &'p ScenePass,
    layers: &'p [Vec<BlendedRun>],
) -> impl Iterator<Item = (&'p Draw, Option<&'p BlendedRun>)> {
    layers.iter().flatten().filter_map(|run| Some((pass.draws.get(run.draw)?, Some(run))))
}
