//! What a test holds.

use std::num::NonZeroUsize;
use std::sync::Arc;

use viewproof_core::private::invalid;
use viewproof_reference::Rasterizer;

use super::adapter::{Adapter, Instance};
use super::surface::Surface;
use super::texture::Texture;
use super::wgpu;
use super::wgpu::rwh::{RawWindowHandle, WebWindowHandle};
use crate::machine::{Machine, lock};
use crate::{Invalid, Picture, Report};

/// A graphics card for tests. Its clones are the same card.
#[derive(Clone, Debug)]
pub struct TestGpu {
    adapter: Adapter,
}

impl TestGpu {
    /// The reference. It needs no driver, and gives the same bytes on every machine.
    pub fn reference() -> Self {
        Self::tuned(Rasterizer::tuned()[0], None)
    }

    #[doc(hidden)]
    pub fn tuned(rasterizer: Rasterizer, threads: Option<NonZeroUsize>) -> Self {
        Self { adapter: Adapter::new(Arc::new(Machine::new(rasterizer, threads))) }
    }

    /// For a program that asks for its own device.
    pub fn adapter(&self) -> wgpu::Adapter {
        wgpu::Adapter::from_custom(self.adapter.clone())
    }

    /// For a program that asks for its own adapter. This is the only one.
    pub fn instance(&self) -> wgpu::Instance {
        wgpu::Instance::from_custom(Instance(self.adapter.clone()))
    }

    /// A device with all the adapter's features and limits.
    pub fn open(&self) -> (wgpu::Device, wgpu::Queue) {
        let adapter = self.adapter();
        let (required_features, required_limits) = (adapter.features(), adapter.limits());
        let descriptor = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        pollster::block_on(adapter.request_device(&descriptor))
            .expect("an adapter has its own features and limits")
    }

    /// A texture of this width and height to draw into, with every usage that its format allows.
    pub fn target(
        &self,
        device: &wgpu::Device,
        size: impl Into<[u32; 2]>,
        format: wgpu::TextureFormat,
    ) -> wgpu::Texture {
        let usage = format.guaranteed_format_features(device.features()).allowed_usages;
        let usage = usage - wgpu::TextureUsages::TRANSIENT_ATTACHMENT;
        device.create_texture(&Texture::flat("target", size.into(), format, usage))
    }

    /// A surface with no window, of this width and height. Frames of another size are suboptimal.
    pub fn surface(&self, size: impl Into<[u32; 2]>) -> wgpu::Surface<'static> {
        let raw_window_handle = RawWindowHandle::Web(WebWindowHandle::new(1));
        let target = wgpu::SurfaceTargetUnsafe::RawHandle { raw_display_handle: None, raw_window_handle };
        // SAFETY: the instance is ours, and never looks at the handle.
        let surface = unsafe { self.instance().create_surface_unsafe(target) }.expect("it takes any target");
        super::ours(surface.as_custom::<Surface>()).window_size.get_or_init(|| size.into());
        surface
    }

    /// A texture's first level, layer and sample, once submitted work is done. It needs no usage.
    ///
    /// Normalized formats keep their levels, floats are taken as linear light, and integers stop at 0 and 255. Depth and
    /// other single channels are grey.
    ///
    /// It is an error if the reference could not run some work, since the picture would lack that.
    pub fn picture(&self, texture: &wgpu::Texture) -> Result<Picture, Invalid> {
        self.adapter.machine.ran_everything()?;
        texture
            .as_custom::<Texture>()
            .ok_or_else(|| invalid("the texture is not of a test device"))?
            .picture()
    }

    /// The last frame that was presented.
    pub fn presented(&self, surface: &wgpu::Surface<'_>) -> Result<Picture, Invalid> {
        self.adapter.machine.ran_everything()?;
        surface
            .as_custom::<Surface>()
            .ok_or_else(|| invalid("the surface is not of a test device"))?
            .picture()
    }

    /// What it has found in the work of all its devices, which may have been dropped by now.
    pub fn report(&self) -> Report {
        lock(&self.adapter.machine.report).clone()
    }
}
