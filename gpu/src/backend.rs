//! wgpu as a [`Backend`].

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use viewproof_core::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof_core::plan::{Creation, FramePlan, Handle, ImageId, Pass};
use viewproof_core::private::memory::{self, Activity};
use viewproof_core::{Fault, Size};
use wgpu::PollType;

use crate::effects::Effects;
use crate::encode::Encoder;
use crate::errors::catching;
use crate::formats::WORDS;
use crate::pipelines::Pipelines;
use crate::readback::Readback;
use crate::resources::Resources;
use crate::scratch::ScratchPool;
use crate::transfer::InFlight;
use crate::upload::SlotUploader;
use crate::{OpenError, needs};

/// Looks up the wgpu texture behind an image. A subscriber keeps a clone, to borrow each frame's texture.
#[derive(Clone, Debug, Default)]
pub struct Textures(Arc<Mutex<HashMap<ImageId, wgpu::Texture>>>);

impl Textures {
    /// The texture, which may be copied from or bound. Later frames overwrite it, so submit that work at once.
    pub fn get(&self, image: ImageId) -> Result<wgpu::Texture, BackendError> {
        self.map().get(&image).cloned().ok_or(BackendError::StaleHandle(image.into()))
    }

    fn map(&self) -> MutexGuard<'_, HashMap<ImageId, wgpu::Texture>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Draws plans on a wgpu device.
pub struct Gpu {
    resources: Resources,
    pipelines: Pipelines,
    effects: Effects,
    uploader: SlotUploader,
    scratch: ScratchPool,
    in_flight: VecDeque<InFlight>,
    textures: Textures,
    lost: Arc<OnceLock<Fault>>,
    is_software: bool,
}

impl Gpu {
    /// Uses the caller's device and queue. It sets no callback on them.
    pub fn on_device(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self, OpenError> {
        let made = catching(&device, || {
            let resources = Resources::new(device.clone(), queue);
            Ok(Self {
                pipelines: Pipelines::new(&device, &resources.layouts),
                effects: Effects::new(&device, &resources.layouts),
                resources,
                uploader: Default::default(),
                scratch: Default::default(),
                in_flight: Default::default(),
                textures: Default::default(),
                lost: Default::default(),
                is_software: device.adapter_info().device_type == wgpu::DeviceType::Cpu,
            })
        });
        made.map_err(|error| OpenError::Unusable(error.to_string()))
    }

    /// The device that it draws on.
    pub fn device(&self) -> &wgpu::Device {
        &self.resources.device
    }

    /// The queue that it submits to.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.resources.queue
    }

    /// The way to the textures behind its images.
    pub fn textures(&self) -> Textures {
        self.textures.clone()
    }

    /// How many resources plans have made and not released.
    #[doc(hidden)]
    pub fn live_resources(&self) -> usize {
        self.resources.count() + self.effects.programs.count()
    }

    /// How many pipelines it has built, or tried to.
    #[doc(hidden)]
    pub fn pipelines_built(&self) -> u64 {
        self.pipelines.builds + self.effects.builds + self.uploader.builds
    }

    pub(crate) fn watch_for_loss(&self) {
        let lost = self.lost.clone();
        self.device().set_device_lost_callback(move |reason, message| {
            drop(lost.set(Fault::new(format!("{reason:?} {message}").trim())))
        });
    }

    fn guarded<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, BackendError>,
    ) -> Result<T, BackendError> {
        let result = match self.lost.get() {
            Some(cause) => Err(BackendError::Lost(cause.clone())),
            None => catching(&self.device().clone(), || work(self)),
        };
        if result.is_err() && self.lost.get().is_none() {
            drop(catching(self.device(), || self.look_for_loss()));
        }
        match self.lost.get() {
            Some(cause) => Err(BackendError::Lost(cause.clone())),
            None => result,
        }
    }

    fn start(&mut self, plan: &FramePlan) -> Result<InFlight, BackendError> {
        memory::ensure(Activity::Drawing, needs::of_plan(plan, &self.scratch, self.is_software))?;
        for creation in &plan.creations {
            match creation {
                Creation::Program(id) => self.effects.programs.put(*id, None),
                _ => self.resources.create(creation)?,
            }
            if let Creation::Image(id, _) = creation {
                self.textures.map().insert(*id, self.resources.images.get(*id)?.texture().clone());
            }
        }
        for pass in plan.scene_passes() {
            for draw in &pass.draws {
                self.resources.prepare_textures(pass, draw)?;
            }
        }
        let resources = &self.resources;
        let mut commands = resources.device.create_command_encoder(&Default::default());
        let mut in_flight = InFlight::begin(plan, resources, &mut self.uploader, &mut commands)?;
        let mut encoder = Encoder {
            commands: &mut commands,
            resources,
            pipelines: &mut self.pipelines,
            frame_data: plan.frame_data,
            label: String::new(),
        };
        for pass in &plan.passes {
            encoder.label = pass.step().map_or("copy".into(), |step| format!("{}: {step}", step.view));
            match pass {
                Pass::Scene(scene) => {
                    encoder.scene(scene, self.scratch.for_size(&resources.device, scene.rect.size))?
                }
                Pass::Effect(effect) => encoder.effect(effect, &mut self.effects)?,
                Pass::Copy(copy) => encoder.copy(copy)?,
                other => {
                    return Err(BackendError::refused(format_args!("the wgpu backend cannot run {other:?}")));
                }
            }
        }
        in_flight.submit(plan, resources, commands)?;
        Ok(in_flight)
    }

    /// A destroyed device refuses work at once, but its callback waits for an empty queue, and a caller's has none of ours.
    fn look_for_loss(&self) -> Result<(), BackendError> {
        let waited = self.wait_for(None);
        if self.queue().submit([]).is_none() {
            self.lost.get_or_init(|| Fault::new("it takes no more work"));
        }
        waited
    }

    fn wait_for(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), BackendError> {
        self.poll_device(PollType::Wait { submission_index, timeout: None })
    }

    /// wgpu panics, whatever the error scopes, if the driver fails while it polls.
    fn poll_device(&self, how: PollType) -> Result<(), BackendError> {
        match catch_unwind(AssertUnwindSafe(|| self.device().poll(how))) {
            Ok(polled) => polled.map(drop).map_err(BackendError::refused),
            Err(_) => {
                Err(BackendError::Lost(self.lost.get_or_init(|| Fault::new("its driver failed")).clone()))
            }
        }
    }
}

impl Backend for Gpu {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        let started = self.guarded(|this| this.start(plan));
        for &handle in &plan.releases {
            self.resources.release(handle);
            self.effects.release(handle);
            if let Handle::Image(id) = handle {
                self.textures.map().remove(&id);
            }
        }
        self.scratch.end_plan();
        if started.is_err() {
            self.pipelines.forget();
            self.effects.forget();
            self.uploader.forget();
            self.scratch = ScratchPool::default();
        }
        started.map(|in_flight| self.in_flight.push_back(in_flight))
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        self.guarded(|this| match this.in_flight.front() {
            Some(oldest) if wait == Wait::ForProgress => this.wait_for(oldest.index.clone()),
            _ => this.poll_device(PollType::Poll),
        })?;
        for (program, error) in self.effects.failures.drain(..) {
            on_event(Event::ProgramFailed(program, error));
        }
        // Callbacks run outside the error scopes, so that a subscriber's own wgpu errors stay its own.
        while let Some(ended) = self.in_flight.pop_front_if(|oldest| oldest.has_ended()) {
            ended.report(on_event);
        }
        Ok(())
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        self.guarded(|this| {
            let Resources { device, queue, images, .. } = &this.resources;
            let (texture, holds_floats) =
                images.get(image).map(|image| (image.texture(), image.holds_floats))?;
            let size = Size::new(texture.width(), texture.height()).map_err(BackendError::refused)?;
            let format = texture.format();
            let texel_bytes = if format == WORDS { 16 } else { 4 };
            memory::ensure(Activity::Saving, 2 * u64::from(texel_bytes) * size.area() as u64)?;
            let mut commands = device.create_command_encoder(&Default::default());
            let reading = Readback::new(device, size, texel_bytes).start(&mut commands, texture);
            this.wait_for(queue.submit([commands.finish()]))?;
            let data = reading.finish(|bytes| match format {
                WORDS if holds_floats => Ok(ImageData::Floats(size, wide_texels(bytes?, &reading.readback))),
                WORDS => Ok(ImageData::Surfaces(size, wide_texels(bytes?, &reading.readback))),
                _ => Ok(ImageData::Color(reading.pixels(bytes?)?.to_picture())),
            });
            data.map_err(BackendError::Refused)
        })
    }
}

/// The start of each texel of 16 bytes.
fn wide_texels<T: bytemuck::Pod>(bytes: &[u8], readback: &Readback) -> Vec<T> {
    let rows = bytes.chunks(readback.stride_bytes as usize);
    let texels = rows.flat_map(|row| row.chunks_exact(16).take(readback.size.width() as usize));
    let mut all = Vec::with_capacity(readback.size.area());
    all.extend(texels.map(|texel| bytemuck::pod_read_unaligned::<T>(&texel[..size_of::<T>()])));
    all
}
