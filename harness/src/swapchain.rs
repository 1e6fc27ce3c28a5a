//! Puts pictures on a wgpu surface, whatever becomes of it. The viewer uses it, and `viewproof sim` gives it faults.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use viewproof_core::Size;
use viewproof_gpu::wgpu::{self, CurrentSurfaceTexture, PresentMode, TextureFormat, TextureUsages};

/// It has a device of its own, so no window waits for the scene's work or for another window's.
pub struct Swapchain {
    surface: wgpu::Surface<'static>,
    device: wgpu::Device,
    queue: wgpu::Queue,
    config: wgpu::SurfaceConfiguration,
    is_suboptimal: bool,
}

impl Swapchain {
    /// `None` if the adapter cannot copy a picture to the surface.
    pub fn open(adapter: &wgpu::Adapter, surface: wgpu::Surface<'static>) -> Option<Self> {
        let able = Some(surface.get_capabilities(adapter))
            .filter(|able| able.usages.contains(TextureUsages::COPY_DST))?;
        let mut config = surface.get_default_config(adapter, 1, 1)?;
        config.format = able
            .formats
            .into_iter()
            .find(|format| format.remove_srgb_suffix() == TextureFormat::Bgra8Unorm)?;
        config.usage |= TextureUsages::COPY_DST;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).ok()?;
        // An error shows as a texture that cannot be had, and must not panic.
        device.on_uncaptured_error(Arc::new(drop));
        Some(Self { surface, device, queue, config, is_suboptimal: false })
    }

    /// What it presents to.
    pub fn surface(&self) -> &wgpu::Surface<'static> {
        &self.surface
    }

    /// `None` if the surface or its device is lost.
    pub fn present(&mut self, size: Size, bgra: &[u8], vsync: bool) -> Option<()> {
        let present_mode = if vsync { PresentMode::AutoVsync } else { PresentMode::AutoNoVsync };
        let config = wgpu::SurfaceConfiguration {
            width: size.width(),
            height: size.height(),
            present_mode,
            ..self.config.clone()
        };
        for is_outdated in
            [self.is_suboptimal || self.surface.get_configuration().as_ref() != Some(&config), true]
        {
            if is_outdated {
                self.surface.configure(&self.device, &config);
            }
            // wgpu panics if the surface could not be configured.
            let current = catch_unwind(AssertUnwindSafe(|| self.surface.get_current_texture())).ok()?;
            self.is_suboptimal = matches!(current, CurrentSurfaceTexture::Suboptimal(_));
            match current {
                CurrentSurfaceTexture::Success(next) | CurrentSurfaceTexture::Suboptimal(next) => {
                    let layout = wgpu::TexelCopyBufferLayout {
                        bytes_per_row: Some(4 * config.width),
                        ..Default::default()
                    };
                    self.queue.write_texture(next.texture.as_image_copy(), bgra, layout, next.texture.size());
                    self.queue.submit([]);
                    self.queue.present(next);
                    break;
                }
                CurrentSurfaceTexture::Outdated => {}
                CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => break,
                CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => return None,
            }
        }
        Some(())
    }
}
