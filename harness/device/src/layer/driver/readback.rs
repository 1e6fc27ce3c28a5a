//! Reads a real device's buffers and textures. Depth, stencil and samples cannot always be copied, so a shader loads those.

use std::sync::mpsc;

use super::super::cover::cover_pipeline;
use super::super::engine;
use super::super::engine::command::Output;
use super::super::texture::Texture;
use super::super::{convert, wgpu};
use super::encode::part_of;
use super::objects::Objects;

/// The instance is the sample or the layer.
const READER: &str = "@group(0) @binding(0) var source: TEXTURE;
@fragment fn read(pixel: Pixel) -> @location(0) vec4u {
    return bitcast<vec4u>(textureLoad(source, vec2u(pixel.at.xy), PLACE));
}";

impl Objects {
    pub fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String> {
        let part = match output {
            Output::Words(range) => {
                let real = self.buffer(&range.buffer);
                let size = range.bytes.len().next_multiple_of(4) as u64;
                let copy = |encoder: &mut wgpu::CommandEncoder, to: &wgpu::Buffer| {
                    encoder.copy_buffer_to_buffer(&real, range.bytes.start as u64, to, 0, size)
                };
                return self.mapped(size, copy, bytemuck::pod_collect_to_vec).map(Some);
            }
            Output::Texels(part) => part,
        };
        let shape = &part.texture.shape;
        let real = self.texture(&part.texture);
        if self.is_opengl && !can_opengl_read(part) {
            return Ok(None);
        }
        if shape.sample_count == 1 && !shape.format.is_depth_stencil_format() {
            return self
                .copied(part_of(&real, part), convert(part.size), part.row_bytes(), |rows| {
                    output.words_from_rows(rows)
                })
                .map(Some);
        }
        let mut words = Vec::new();
        for layer in part.origin.z..part.origin.z + part.size.depth_or_array_layers {
            let planes = (0..shape.sample_count)
                .map(|sample| self.loaded(&real, part, layer, sample))
                .collect::<Result<Vec<_>, _>>()?;
            let channels = planes[0].len() / (part.size.width * part.size.height) as usize;
            let samples = (0..planes[0].len()).step_by(channels).flat_map(|first| {
                planes.iter().map(move |plane| std::array::from_fn(|c| plane[first + c % channels]))
            });
            words.extend(output.words_from_scalars(samples));
        }
        Ok(Some(words))
    }

    pub fn read_queries(
        &self,
        own: &engine::command::QuerySet,
        real: &wgpu::QuerySet,
        used: &[u32],
    ) -> Result<(), String> {
        const APART: u64 = wgpu::QUERY_RESOLVE_BUFFER_ALIGNMENT;
        let size = APART * used.len() as u64;
        let resolve = |encoder: &mut wgpu::CommandEncoder, to: &wgpu::Buffer| {
            let results =
                self.new_buffer(size, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC);
            for (place, &query) in (0..).zip(used) {
                encoder.resolve_query_set(real, query..query + 1, &results, APART * place);
            }
            encoder.copy_buffer_to_buffer(&results, 0, to, 0, size);
        };
        self.mapped(size, resolve, |bytes| {
            for (&query, result) in used.iter().zip(bytes.chunks(APART as usize)) {
                own.set(query, bytemuck::pod_read_unaligned(&result[..8]));
            }
        })
    }

    /// `fill` records the copy into a buffer of this size.
    fn mapped<T>(
        &self,
        size: u64,
        fill: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, String> {
        if size == 0 {
            return Ok(read(&[]));
        }
        let buffer = self.new_buffer(size, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        fill(&mut encoder, &buffer);
        self.queue.submit([encoder.finish()]);
        let (sender, outcome) = mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |mapped| _ = sender.send(mapped));
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(|error| error.to_string())?;
        outcome.recv().map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
        Ok(read(&buffer.get_mapped_range(..).map_err(|error| error.to_string())?))
    }

    fn copied<T>(
        &self,
        from: wgpu::TexelCopyTextureInfo<'_>,
        size: wgpu::Extent3d,
        row_bytes: usize,
        read: impl FnOnce(&mut dyn Iterator<Item = &[u8]>) -> T,
    ) -> Result<T, String> {
        let stride = row_bytes.max(1).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
        let rows = size.height / from.texture.format().block_dimensions().1;
        let layout = wgpu::TexelCopyBufferLayout {
            offset: 0,
            bytes_per_row: Some(stride as u32),
            rows_per_image: Some(rows),
        };
        let copy = |encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer| {
            encoder.copy_texture_to_buffer(from, wgpu::TexelCopyBufferInfo { buffer, layout }, size)
        };
        let bytes = stride as u64 * u64::from(rows * size.depth_or_array_layers);
        self.mapped(bytes, copy, |bytes| read(&mut bytes.chunks(stride).map(|row| &row[..row_bytes])))
    }

    /// The scalars of one sample or layer of a whole level: one for each pixel of depth or stencil, and else four.
    fn loaded(
        &mut self,
        real: &wgpu::Texture,
        part: &engine::command::TextureBox,
        layer: u32,
        sample: u32,
    ) -> Result<Vec<u32>, String> {
        let aspect = convert(part.aspect);
        let multisampled = real.sample_count() > 1;
        let (sample_type, scalar) = match real.format().sample_type(Some(aspect), None) {
            Some(wgpu::TextureSampleType::Uint) => (wgpu::TextureSampleType::Uint, "u32"),
            Some(wgpu::TextureSampleType::Sint) => (wgpu::TextureSampleType::Sint, "i32"),
            _ => (wgpu::TextureSampleType::Float { filterable: false }, "f32"),
        };
        let (view_dimension, kind, place) = match (multisampled, real.depth_or_array_layers()) {
            (true, _) => (wgpu::TextureViewDimension::D2, "multisampled_2d", "i32(pixel.index)"),
            (false, 1) => (wgpu::TextureViewDimension::D2, "2d", "0"),
            (false, _) => (wgpu::TextureViewDimension::D2Array, "2d_array", "pixel.index, 0"),
        };
        let (format, texel_bytes) = if real.format().is_depth_stencil_format() {
            (wgpu::TextureFormat::R32Uint, 4)
        } else {
            (wgpu::TextureFormat::Rgba32Uint, 16)
        };
        let text = READER.replace("TEXTURE", &format!("texture_{kind}<{scalar}>")).replace("PLACE", place);
        let pipeline = self.reader(
            format!("// {format:?}\n{text}"),
            wgpu::BindingType::Texture { sample_type, view_dimension, multisampled },
            format,
        );
        let source = real.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(view_dimension),
            usage: Some(wgpu::TextureUsages::TEXTURE_BINDING),
            aspect,
            base_mip_level: part.mip_level,
            mip_level_count: Some(1),
            // WGSL has no array of multisampled layers, so such a view has just the one.
            base_array_layer: if multisampled { layer } else { 0 },
            ..Default::default()
        });
        let entries =
            &[wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(&source) }];
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries,
        });
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        let target = self.device.create_texture(&Texture::flat(
            "readback",
            [part.size.width, part.size.height],
            format,
            usage,
        ));
        let view = &target.create_view(&Default::default());
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let color_attachments = &[Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })];
        let mut pass = encoder
            .begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        let index = if multisampled { sample } else { layer };
        pass.draw(0..3, index..index + 1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.copied(target.as_image_copy(), target.size(), texel_bytes * part.size.width as usize, |rows| {
            rows.flat_map(bytemuck::pod_collect_to_vec::<u8, u32>).collect()
        })
    }

    fn reader(
        &mut self,
        text: String,
        ty: wgpu::BindingType,
        format: wgpu::TextureFormat,
    ) -> wgpu::RenderPipeline {
        let device = &self.device;
        let build = |text: &String| {
            let entries = &[wgpu::BindGroupLayoutEntry {
                binding: 0,
                visibility: wgpu::ShaderStages::FRAGMENT,
                ty,
                count: None,
            }];
            let group =
                device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&group)],
                immediate_size: 0,
            });
            cover_pipeline(device, "readback", Some(&layout), text, format)
        };
        self.readers.entry(text).or_insert_with_key(build).clone()
    }
}

/// wgpu copies through a framebuffer there, and gives zeros in silence for what that cannot hold.
fn can_opengl_read(part: &engine::command::TextureBox) -> bool {
    use wgpu_types::{TextureAspect, TextureUsages, TextureViewDimension as Dimension};
    let shape = &part.texture.shape;
    let may_be_cube =
        shape.size.width == shape.size.height && shape.size.depth_or_array_layers.is_multiple_of(6);
    let is_cube = shape
        .binding_dimension
        .map_or(may_be_cube, |dimension| matches!(dimension, Dimension::Cube | Dimension::CubeArray));
    let is_drawable = shape
        .format
        .guaranteed_format_features(Default::default())
        .allowed_usages
        .contains(TextureUsages::RENDER_ATTACHMENT);
    let is_one_layer = part.size.depth_or_array_layers == 1 || part.aspect == TextureAspect::DepthOnly;
    shape.sample_count == 1
        && part.aspect != TextureAspect::StencilOnly
        && !is_cube
        && is_drawable
        && is_one_layer
}
