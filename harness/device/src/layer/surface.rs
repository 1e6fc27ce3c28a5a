//! A surface with no window. Each frame is a new texture, and the last one presented is kept.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use viewproof_base::{invalid, lock};

use super::adapter::Adapter;
use super::context::Context;
use super::device::Device;
use super::texture::Texture;
use super::wgpu::custom::*;
use super::{ours, wgpu};
use crate::simulation::{Choice, FrameStatus};
use crate::{Invalid, Picture};

/// A program may try to configure a lost surface before it makes another. One that asks it for this many frames will not.
const MAX_FRAMES_WHILE_LOST: u32 = 10;

// As it is configured. wgpu 31 destroys that frame.
until_30! { const REFUSES_A_HELD_FRAME: bool = true; }
since_31! { const REFUSES_A_HELD_FRAME: bool = false; }

#[derive(Debug, Default)]
pub(super) struct Surface {
    /// It is not known for a surface that a program made from its own window.
    pub window_size: OnceLock<[u32; 2]>,
    configuration: Mutex<Configuration>,
    presented: Arc<Mutex<Option<Texture>>>,
    simulated: Mutex<SimulatedState>,
    /// The frame that the program has, and has not given back.
    acquired: Arc<Mutex<Option<Texture>>>,
}

#[derive(Clone, Debug, Default)]
enum Configuration {
    #[default]
    Never,
    /// A simulation has refused one, and asking for a frame gives only the status `Validation`.
    Refused,
    /// A simulation has refused one after this device's, and asking for a frame is an error there.
    Undone(Arc<Context>),
    Valid(Arc<Context>, wgpu::SurfaceConfiguration),
}

#[derive(Debug, Default)]
struct SimulatedState {
    /// A status that outlasts its frame.
    lasting: Option<FrameStatus>,
    frames_while_lost: u32,
}

#[derive(Debug)]
pub(super) struct Frame {
    texture: Option<Texture>,
    acquired: Arc<Mutex<Option<Texture>>>,
    presented: Arc<Mutex<Option<Texture>>>,
}

/// Returns why wgpu would refuse a configuration on this device.
fn fault_in(config: &wgpu::SurfaceConfiguration, context: &Context) -> Option<String> {
    use wgpu::PresentMode::{AutoNoVsync, AutoVsync};
    let wgpu::SurfaceCapabilities { formats, format_capabilities, present_modes, alpha_modes, usages } =
        &context.capabilities.surface;
    let wgpu::SurfaceConfiguration { format, usage, width, height, present_mode, alpha_mode, .. } = *config;
    let max_size = context.device.limits().max_texture_dimension_2d;
    let Some(offered) = format_capabilities.iter().find(|offered| offered.format == format) else {
        return Some(format!("{format:?} is not one of {formats:?}"));
    };
    let is_unlike = |view: &&wgpu::TextureFormat| view.remove_srgb_suffix() != format.remove_srgb_suffix();
    if let Some(view_format) = config.view_formats.iter().find(is_unlike) {
        return Some(format!("{view_format:?} cannot be a view of {format:?}"));
    }
    let has_views = context.capabilities.downlevel_flags.contains(wgpu::DownlevelFlags::SURFACE_VIEW_FORMATS);
    // wgpu lists only one usage for a canvas, but leaves it to the browser, which takes any.
    let is_canvas = context.capabilities.backend == wgpu::Backend::BrowserWebGpu;
    Some(if !has_views && config.view_formats.iter().any(|view| *view != format) {
        "another view format needs `DownlevelFlags::SURFACE_VIEW_FORMATS`".into()
    } else if width.max(height) > max_size {
        format!("its width and height must be at most {max_size}")
    } else if width == 0 || height == 0 {
        "its width and height must not be zero".into()
    } else if !matches!(present_mode, AutoVsync | AutoNoVsync) && !present_modes.contains(&present_mode) {
        format!("it does not offer that present mode, but only {present_modes:?}")
    } else if alpha_mode != wgpu::CompositeAlphaMode::Auto && !alpha_modes.contains(&alpha_mode) {
        let offered = Vec::from_iter(alpha_modes.iter().map(|mode| format!("{mode:?}").to_lowercase()));
        format!("its alpha mode cannot be {alpha_mode:?}, since it is {}", offered.join(" or "))
    } else if config.color_space.to_color_spaces().is_some_and(|space| !offered.color_spaces.contains(space))
    {
        format!("it does not offer {format:?} in {:?}", config.color_space)
    } else if !usages.contains(usage) && !is_canvas {
        format!("{usage:?} is not within {usages:?}")
    } else {
        return None;
    })
}

impl Surface {
    pub fn picture(&self) -> Result<Picture, Invalid> {
        let presented = lock(&self.presented).clone();
        presented.ok_or_else(|| invalid("no frame has been presented"))?.picture()
    }

    fn simulated_status(&self, context: &Context) -> Option<FrameStatus> {
        let run = context.simulated_run()?;
        let mut state = lock(&self.simulated);
        let status =
            state.lasting.or_else(|| FrameStatus::of(context.choose(Choice::SurfaceChanges, String::new)))?;
        if matches!(status, FrameStatus::Outdated | FrameStatus::LostUntilConfigured | FrameStatus::Lost) {
            state.lasting = Some(status);
        }
        state.frames_while_lost += u32::from(status == FrameStatus::Lost);
        if state.frames_while_lost == MAX_FRAMES_WHILE_LOST {
            let message = format!(
                "it asked a lost surface for {MAX_FRAMES_WHILE_LOST} frames. Configuring does not bring one back: \
                 make another with `Instance::create_surface`"
            );
            run.fail("lost surface", message);
        }
        Some(status)
    }

    fn acquire(&self) -> (Option<Texture>, wgpu::SurfaceStatus) {
        let configuration = lock(&self.configuration).clone();
        let (context, config) = match configuration {
            Configuration::Valid(context, config) => (context, config),
            Configuration::Never => {
                panic!("Error in Surface::get_current_texture: Surface is not configured")
            }
            Configuration::Refused => return (None, wgpu::SurfaceStatus::Validation),
            Configuration::Undone(context) => {
                context.raise_invalid("Surface is not configured for presentation".into());
                return (None, wgpu::SurfaceStatus::Validation);
            }
        };
        if lock(&self.acquired).is_some() {
            context.raise_invalid("The surface's last frame has been neither presented nor dropped".into());
            return (None, wgpu::SurfaceStatus::Validation);
        }
        let size = [config.width, config.height];
        let fits = self.window_size.get().is_none_or(|window| *window == size);
        let status = match self.simulated_status(&context) {
            _ if context.is_lost.load(Relaxed) => wgpu::SurfaceStatus::Lost,
            None if fits => wgpu::SurfaceStatus::Good,
            None | Some(FrameStatus::Suboptimal) => wgpu::SurfaceStatus::Suboptimal,
            Some(FrameStatus::Timeout) => wgpu::SurfaceStatus::Timeout,
            Some(FrameStatus::Occluded) => wgpu::SurfaceStatus::Occluded,
            Some(FrameStatus::Outdated) => wgpu::SurfaceStatus::Outdated,
            Some(FrameStatus::Lost | FrameStatus::LostUntilConfigured) => wgpu::SurfaceStatus::Lost,
        };
        if !matches!(status, wgpu::SurfaceStatus::Good | wgpu::SurfaceStatus::Suboptimal) {
            return (None, status);
        }
        let descriptor = wgpu::TextureDescriptor {
            view_formats: &config.view_formats,
            ..Texture::flat("surface", size, config.format, config.usage)
        };
        let texture = Texture::new(&context, &descriptor, false);
        *lock(&self.acquired) = Some(texture.clone());
        (Some(texture), status)
    }

    fn next_frame(&self) -> (Option<DispatchTexture>, wgpu::SurfaceStatus, DispatchSurfaceOutputDetail) {
        let (texture, status) = self.acquire();
        let frame = Frame {
            texture: texture.clone(),
            acquired: self.acquired.clone(),
            presented: self.presented.clone(),
        };
        (texture.map(DispatchTexture::custom), status, DispatchSurfaceOutputDetail::custom(frame))
    }

    /// Says whether a simulation refuses a configuration that is valid, which leaves the surface with none.
    fn is_refused_by_simulation(&self, context: &Context) -> bool {
        let amount = context.choose(Choice::SurfaceRefuses, String::new);
        let mut configuration = lock(&self.configuration);
        match (amount, &*configuration) {
            (0, _) => return false,
            (1, _) => *configuration = Configuration::Refused,
            (_, Configuration::Valid(earlier, _)) => *configuration = Configuration::Undone(earlier.clone()),
            _ => {}
        }
        true
    }
}

impl SurfaceInterface for Surface {
    fn get_capabilities(&self, adapter: &DispatchAdapter) -> wgpu::SurfaceCapabilities {
        // As with wgpu's own, a surface offers nothing to another instance's adapter.
        let Some(adapter) = adapter.as_custom::<Adapter>() else { return Default::default() };
        let offered = &adapter.capabilities.surface;
        wgpu::SurfaceCapabilities {
            formats: offered.formats.clone(),
            format_capabilities: offered.format_capabilities.clone(),
            present_modes: offered.present_modes.clone(),
            alpha_modes: offered.alpha_modes.clone(),
            usages: offered.usages,
        }
    }

    fn configure(&self, device: &DispatchDevice, config: &wgpu::SurfaceConfiguration) {
        let Device(context) = ours(device.as_custom());
        let is_held = REFUSES_A_HELD_FRAME && lock(&self.acquired).is_some();
        let fault = fault_in(config, context)
            .or_else(|| is_held.then(|| "its last frame is still held".into()))
            .or_else(|| self.is_refused_by_simulation(context).then(|| "its window is in use".into()));
        if let Some(fault) = fault {
            return context.raise_invalid(format!("The surface cannot be configured: {fault}"));
        }
        if let Some(held) = lock(&self.acquired).take() {
            held.twin.destroy();
        }
        // wgpu waits for the device first, which runs its callbacks.
        let is_configured = matches!(*lock(&self.configuration), Configuration::Valid(..));
        if is_configured && context.timeline.is_none() {
            _ = context.poll(Some(context.last_submission.load(Relaxed)));
        }
        lock(&self.simulated).lasting.take_if(|status| *status != FrameStatus::Lost);
        *lock(&self.configuration) = Configuration::Valid(context.clone(), config.clone());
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
