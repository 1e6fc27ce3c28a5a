//! A surface with no window. Each frame is a new texture, and the last one presented is kept.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use viewproof_base::{invalid, lock};

use super::adapter::Adapter;
use super::context::Context;
use super::device::Device;
use super::texture::Texture;
use super::wgpu::TextureFormat::{Bgra8Unorm, Bgra8UnormSrgb, Rgba8Unorm, Rgba8UnormSrgb};
use super::wgpu::custom::*;
use super::{ours, wgpu};
use crate::simulation::{Choice, FrameStatus};
use crate::{Invalid, Picture};

/// Desktops prefer the first.
const FORMATS: [wgpu::TextureFormat; 4] = [Bgra8UnormSrgb, Bgra8Unorm, Rgba8UnormSrgb, Rgba8Unorm];
const USAGES: wgpu::TextureUsages = wgpu::TextureUsages::RENDER_ATTACHMENT
    .union(wgpu::TextureUsages::TEXTURE_BINDING)
    .union(wgpu::TextureUsages::COPY_SRC)
    .union(wgpu::TextureUsages::COPY_DST);

// As it is configured. wgpu 31 destroys that frame.
until_30! { const REFUSES_A_HELD_FRAME: bool = true; }
since_31! { const REFUSES_A_HELD_FRAME: bool = false; }

#[derive(Debug, Default)]
pub(super) struct Surface {
    /// It is not known for a surface that a program made from its own window.
    pub window_size: OnceLock<[u32; 2]>,
    configured: Mutex<Option<(Arc<Context>, wgpu::SurfaceConfiguration)>>,
    presented: Arc<Mutex<Option<Texture>>>,
    /// What a simulation has made it, until it is configured again.
    stale: Mutex<Option<FrameStatus>>,
    /// The frame that the program has, and has not given back.
    acquired: Arc<Mutex<Option<Texture>>>,
}

#[derive(Debug)]
pub(super) struct Frame {
    texture: Option<Texture>,
    acquired: Arc<Mutex<Option<Texture>>>,
    presented: Arc<Mutex<Option<Texture>>>,
}

impl Surface {
    pub fn picture(&self) -> Result<Picture, Invalid> {
        let presented = lock(&self.presented).clone();
        presented.ok_or_else(|| invalid("no frame has been presented"))?.picture()
    }

    fn simulated_status(&self, context: &Context) -> Option<FrameStatus> {
        let mut stale = lock(&self.stale);
        let status = stale.or_else(|| {
            Some(context.choose(Choice::SurfaceChanges, String::new))
                .filter(|amount| *amount > 0)
                .map(FrameStatus::of)
        });
        *stale = status.filter(|status| matches!(status, FrameStatus::Outdated | FrameStatus::Lost));
        status
    }

    fn next_frame(&self) -> (Option<DispatchTexture>, wgpu::SurfaceStatus, DispatchSurfaceOutputDetail) {
        let configured = lock(&self.configured).clone();
        let mut status = wgpu::SurfaceStatus::Validation;
        let texture = configured.and_then(|(context, config)| {
            if lock(&self.acquired).is_some() {
                context
                    .raise_invalid("The surface's last frame has been neither presented nor dropped".into());
                return None;
            }
            let size = [config.width, config.height];
            let fits = self.window_size.get().is_none_or(|window| *window == size);
            status = match self.simulated_status(&context) {
                _ if context.is_lost.load(Relaxed) => wgpu::SurfaceStatus::Lost,
                None if fits => wgpu::SurfaceStatus::Good,
                None | Some(FrameStatus::Suboptimal) => wgpu::SurfaceStatus::Suboptimal,
                Some(FrameStatus::Timeout) => wgpu::SurfaceStatus::Timeout,
                Some(FrameStatus::Outdated) => wgpu::SurfaceStatus::Outdated,
                Some(FrameStatus::Lost) => wgpu::SurfaceStatus::Lost,
            };
            let descriptor = wgpu::TextureDescriptor {
                view_formats: &config.view_formats,
                ..Texture::flat("surface", size, config.format, config.usage)
            };
            matches!(status, wgpu::SurfaceStatus::Good | wgpu::SurfaceStatus::Suboptimal)
                .then(|| Texture::new(&context, &descriptor, false))
        });
        for texture in texture.iter() {
            *lock(&self.acquired) = Some(texture.clone());
        }
        let frame = Frame {
            texture: texture.clone(),
            acquired: self.acquired.clone(),
            presented: self.presented.clone(),
        };
        (texture.map(DispatchTexture::custom), status, DispatchSurfaceOutputDetail::custom(frame))
    }
}

impl SurfaceInterface for Surface {
    fn get_capabilities(&self, adapter: &DispatchAdapter) -> wgpu::SurfaceCapabilities {
        let mut formats = FORMATS;
        formats.rotate_left(
            adapter
                .as_custom::<Adapter>()
                .map_or(0, |adapter| adapter.machine.preferred_format % FORMATS.len()),
        );
        let in_srgb =
            |format| wgpu::SurfaceFormatCapabilities { format, color_spaces: wgpu::SurfaceColorSpaces::SRGB };
        wgpu::SurfaceCapabilities {
            formats: formats.into(),
            format_capabilities: formats.map(in_srgb).into(),
            present_modes: vec![
                wgpu::PresentMode::Fifo,
                wgpu::PresentMode::Mailbox,
                wgpu::PresentMode::Immediate,
            ],
            alpha_modes: vec![wgpu::CompositeAlphaMode::Opaque],
            usages: USAGES,
        }
    }

    fn configure(&self, device: &DispatchDevice, config: &wgpu::SurfaceConfiguration) {
        let Device(context) = ours(device.as_custom());
        let most = context.device.limits().max_texture_dimension_2d;
        let fault = match config {
            _ if REFUSES_A_HELD_FRAME && lock(&self.acquired).is_some() => {
                "its last frame is still held".into()
            }
            _ if config.width.max(config.height) > most => {
                format!("its width and height must be at most {most}")
            }
            _ if config.present_mode == wgpu::PresentMode::FifoRelaxed => {
                "it does not offer that present mode".into()
            }
            _ if !matches!(
                config.alpha_mode,
                wgpu::CompositeAlphaMode::Auto | wgpu::CompositeAlphaMode::Opaque
            ) =>
            {
                "it is opaque".into()
            }
            _ if config.width == 0 || config.height == 0 => "its width and height must not be zero".into(),
            _ if !FORMATS.contains(&config.format) => {
                format!("{:?} is not one of {FORMATS:?}", config.format)
            }
            _ if !USAGES.contains(config.usage) => format!("{:?} is not within {USAGES:?}", config.usage),
            _ if context.choose(Choice::SurfaceRefuses, String::new) > 0 => {
                *lock(&self.configured) = None;
                "its window is in use".into()
            }
            _ => {
                for held in lock(&self.acquired).take().iter() {
                    held.twin.destroy();
                }
                // wgpu waits for the device first, which runs its callbacks.
                let is_configured = lock(&self.configured).is_some();
                if is_configured && context.timeline.is_none() {
                    _ = context.poll(Some(context.last_submission.load(Relaxed)));
                }
                return (*lock(&self.stale), *lock(&self.configured)) =
                    (None, Some((context.clone(), config.clone())));
            }
        };
        context.raise_invalid(format!("The surface cannot be configured: {fault}"));
    }

    since_31! {
        fn get_current_texture(
            &self,
            _: Option<wgpu::TextureDescriptor<'static>>,
        ) -> (Option<DispatchTexture>, wgpu::SurfaceStatus, DispatchSurfaceOutputDetail) {
            self.next_frame()
        }
    }

    until_30! {
        fn get_current_texture(&self) -> (Option<DispatchTexture>, wgpu::SurfaceStatus, DispatchSurfaceOutputDetail) {
            self.next_frame()
        }
    }
}

impl Frame {
    pub fn present(&self) {
        self.texture_release();
        lock(&self.presented).clone_from(&self.texture);
    }
}

/// Once a frame is given back, drawing into it is an error.
impl SurfaceOutputDetailInterface for Frame {
    fn texture_discard(&self) {
        self.texture_release();
    }

    fn texture_release(&self) {
        if let Some(texture) = &self.texture {
            texture.twin.destroy();
            lock(&self.acquired).take_if(|held| held.twin == texture.twin);
        }
    }
}
