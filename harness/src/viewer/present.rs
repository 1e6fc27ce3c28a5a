//! Gets a frame onto a window: by a wgpu surface, which has vsync, or with no adapter by the window system alone.

use std::num::NonZeroU32;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use viewproof_gpu::wgpu::{self, CurrentSurfaceTexture, PresentMode, TextureFormat, TextureUsages};
use winit::window::Window;

use super::paint::PanelFrame;
use crate::Error;

/// It has a device of its own, so no window waits for the scene's work or for another window's.
struct Swapchain {
    surface: wgpu::Surface<'static>,
    device: wgpu::Device,
    queue: wgpu::Queue,
    config: wgpu::SurfaceConfiguration,
    is_suboptimal: bool,
}

impl Swapchain {
    fn open(window: &Arc<Window>) -> Option<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        // OpenGL's surfaces cannot be copied into.
        descriptor = descriptor.with_env();
        descriptor.backends &= wgpu::Backends::PRIMARY;
        let instance = wgpu::Instance::new(descriptor);
        let surface = instance.create_surface(window.clone()).ok()?;
        let options =
            wgpu::RequestAdapterOptions { compatible_surface: Some(&surface), ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options)).ok()?;
        let able = Some(surface.get_capabilities(&adapter))
            .filter(|able| able.usages.contains(TextureUsages::COPY_DST))?;
        let mut config = surface.get_default_config(&adapter, 1, 1)?;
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

    /// `None` if the surface or its device is lost.
    fn present(&mut self, frame: &PanelFrame, vsync: bool) -> Option<()> {
        let present_mode = if vsync { PresentMode::AutoVsync } else { PresentMode::AutoNoVsync };
        let config = wgpu::SurfaceConfiguration {
            width: frame.size.width(),
            height: frame.size.height(),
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
                    self.queue.write_texture(
                        next.texture.as_image_copy(),
                        bytemuck::cast_slice(&frame.pixels),
                        layout,
                        next.texture.size(),
                    );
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

enum Way {
    Swapchain(Box<Swapchain>),
    Software(softbuffer::Surface<Arc<Window>, Arc<Window>>),
}

/// It opens at its first frame, and again after a loss.
#[derive(Default)]
pub(super) struct Presenter(Option<Way>);

impl Presenter {
    pub fn present(&mut self, window: &Arc<Window>, frame: &PanelFrame, vsync: bool) -> Result<(), Error> {
        let Some((width, height)) =
            NonZeroU32::new(frame.size.width()).zip(NonZeroU32::new(frame.size.height()))
        else {
            return Ok(());
        };
        if let Some(Way::Swapchain(swapchain)) = &mut self.0 {
            if swapchain.present(frame, vsync).is_some() {
                return Ok(());
            }
            self.0 = None;
        }
        if self.0.is_none()
            && let Some(mut swapchain) = Swapchain::open(window)
            && swapchain.present(frame, vsync).is_some()
        {
            self.0 = Some(Way::Swapchain(swapchain.into()));
            return Ok(());
        }
        let mut by_software = || {
            let mut surface = match self.0.take() {
                Some(Way::Software(surface)) => surface,
                _ => softbuffer::Surface::new(&softbuffer::Context::new(window.clone())?, window.clone())?,
            };
            surface.resize(width, height)?;
            let mut buffer = surface.buffer_mut()?;
            buffer.iter_mut().zip(&frame.pixels).for_each(|(to, from)| *to = from & 0xff_ffff);
            buffer.present().map(|()| self.0 = Some(Way::Software(surface)))
        };
        by_software().map_err(|cause| Error::Machine(format!("a window could not be drawn: {cause}")))
    }
}
