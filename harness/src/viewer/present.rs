//! Gets a frame onto a window: by a wgpu surface, which has vsync, or with no adapter by the window system alone.

use std::num::NonZeroU32;
use std::sync::Arc;

use viewproof_gpu::wgpu;
use winit::window::Window;

use super::paint::PanelFrame;
use crate::Error;
use crate::swapchain::Swapchain;

fn swapchain_of(window: &Arc<Window>) -> Option<Swapchain> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    // OpenGL's surfaces cannot be copied into.
    descriptor = descriptor.with_env();
    descriptor.backends &= wgpu::Backends::PRIMARY;
    let instance = wgpu::Instance::new(descriptor);
    let surface = instance.create_surface(window.clone()).ok()?;
    let options = wgpu::RequestAdapterOptions { compatible_surface: Some(&surface), ..Default::default() };
    Swapchain::open(&pollster::block_on(instance.request_adapter(&options)).ok()?, surface)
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
            if swapchain.present(frame.size, bytemuck::cast_slice(&frame.pixels), vsync).is_some() {
                return Ok(());
            }
            self.0 = None;
        }
        if self.0.is_none()
            && let Some(mut swapchain) = swapchain_of(window)
            && swapchain.present(frame.size, bytemuck::cast_slice(&frame.pixels), vsync).is_some()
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
            for (to, from) in buffer.iter_mut().zip(&frame.pixels) {
                *to = from & 0xff_ffff;
            }
            buffer.present().map(|()| self.0 = Some(Way::Software(surface)))
        };
        by_software().map_err(|cause| Error::Machine(format!("a window could not be drawn: {cause}")))
    }
}
