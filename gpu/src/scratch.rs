//! The layers' own colour and depth, which views of one size share.

use std::cell::OnceCell;

use viewproof_core::Size;
use wgpu::{BindGroup, BindingResource, Device, TextureUsages};

use crate::formats::{DEPTH, LAYER, SAMPLES};
use crate::layouts::{Layouts, bind};
use crate::resources::GpuImage;

/// Long enough for a view that draws now and then, and short enough that resizing hoards nothing.
const PLANS_KEPT_UNUSED: u32 = 8;

/// Each image is made when a pass first needs it.
pub(crate) struct Scratch {
    device: Device,
    size: Size,
    plans_unused: u32,
    /// Diffuse, alpha and fluid.
    colors: [OnceCell<GpuImage>; 3],
    /// The diffuse layer's, which the last blended layer takes over, and a copy of it.
    depths: [OnceCell<GpuImage>; 2],
    as_layers: OnceCell<BindGroup>,
    multisampled: OnceCell<[GpuImage; 2]>,
}

impl Scratch {
    fn image<'a>(&self, cell: &'a OnceCell<GpuImage>, format: wgpu::TextureFormat) -> &'a GpuImage {
        let size = [self.size.width(), self.size.height()];
        cell.get_or_init(|| {
            GpuImage::new(&self.device, size, format, [1, 1], TextureUsages::RENDER_ATTACHMENT)
        })
    }

    /// Colour and depth.
    pub fn multisampled(&self) -> &[GpuImage; 2] {
        let size = [self.size.width(), self.size.height()];
        let image = |format| {
            GpuImage::new(&self.device, size, format, [1, SAMPLES], TextureUsages::RENDER_ATTACHMENT)
        };
        self.multisampled.get_or_init(|| [LAYER, DEPTH].map(image))
    }

    pub fn color(&self, layer: usize) -> &GpuImage {
        self.image(&self.colors[layer], LAYER)
    }

    pub fn depth(&self) -> &GpuImage {
        self.image(&self.depths[0], DEPTH)
    }

    pub fn alpha_depth(&self) -> &GpuImage {
        self.image(&self.depths[1], DEPTH)
    }

    pub fn as_layers(&self, layouts: &Layouts) -> &BindGroup {
        self.as_layers.get_or_init(|| {
            let images = [self.color(0), self.color(1), self.alpha_depth(), self.color(2), self.depth()];
            bind(&self.device, &layouts.layers, images.map(|image| BindingResource::TextureView(&image.view)))
        })
    }
}

#[derive(Default)]
pub(crate) struct ScratchPool(Vec<Scratch>);

impl ScratchPool {
    pub fn has(&self, size: Size) -> bool {
        self.0.iter().any(|scratch| scratch.size == size)
    }

    pub fn for_size(&mut self, device: &Device, size: Size) -> &Scratch {
        let index = self.0.iter().position(|scratch| scratch.size == size).unwrap_or_else(|| {
            self.0.push(Scratch {
                device: device.clone(),
                size,
                plans_unused: 0,
                colors: Default::default(),
                depths: Default::default(),
                as_layers: Default::default(),
                multisampled: Default::default(),
            });
            self.0.len() - 1
        });
        self.0[index].plans_unused = 0;
        &self.0[index]
    }

    pub fn end_plan(&mut self) {
        for scratch in &mut self.0 {
            scratch.plans_unused += 1;
        }
        self.0.retain(|scratch| scratch.plans_unused <= PLANS_KEPT_UNUSED);
    }
}
