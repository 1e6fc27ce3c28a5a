//! The GPU-driven renderer as a `Backend`. It keeps its own scene, and takes cameras, order and output from each plan.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};

use viewproof::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof::glam::DVec3;
use viewproof::output::{ChannelOrder, Pixels};
use viewproof::plan::{
    Creation, FramePlan, Handle, ImageFormat, ImageId, Pass, PlannedView, ReadbackId, Submission,
};
use viewproof::{Fault, Rect, Size};

use crate::renderer::Renderer;
use crate::renderer::scene::{Camera, CameraId, Viewport};
use crate::{BLANK_TEXTURE, wgpu};

enum Finished {
    Plan(Submission),
    Readback(ReadbackId, wgpu::Buffer, Size, Result<(), wgpu::BufferAsyncError>),
}

pub struct GpuDriven {
    device: wgpu::Device,
    queue: wgpu::Queue,
    renderer: Renderer,
    /// Of the views that drew in the last frame. A view keeps its camera, and so its history, while it keeps drawing.
    cameras: HashMap<(Arc<str>, u32), CameraId>,
    cameras_made: u32,
    pub images: HashMap<Handle, wgpu::Texture>,
    pub readbacks: HashMap<Handle, wgpu::Buffer>,
    finished: (mpsc::Sender<Finished>, mpsc::Receiver<Finished>),
}

impl GpuDriven {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, renderer: Renderer) -> Self {
        let (cameras, images, readbacks) = Default::default();
        Self {
            device,
            queue,
            renderer,
            cameras,
            cameras_made: 0,
            images,
            readbacks,
            finished: mpsc::channel(),
        }
    }

    pub fn image(&self, id: ImageId) -> Result<&wgpu::Texture, BackendError> {
        self.images.get(&id.into()).ok_or(BackendError::StaleHandle(id.into()))
    }

    fn create(&mut self, creation: &Creation) -> Result<(), BackendError> {
        match *creation {
            Creation::Image(id, image) if image.format == ImageFormat::Color(ChannelOrder::Rgba) => {
                let format = wgpu::TextureFormat::Rgba8UnormSrgb;
                let usage = wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST;
                let descriptor =
                    wgpu::TextureDescriptor { size: extent(image.size), format, usage, ..BLANK_TEXTURE };
                self.images.insert(id.into(), self.device.create_texture(&descriptor));
            }
            Creation::Readback(id, size) => {
                let size = u64::from(bytes_per_row(size) * size.height());
                let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
                let descriptor =
                    wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
                self.readbacks.insert(id.into(), self.device.create_buffer(&descriptor));
            }
            // Only the core's own models and effects need the rest.
            _ => return Err(BackendError::refused(format_args!("this renderer has no use for {creation}"))),
        }
        Ok(())
    }

    /// Draws just the views that are due, each into a texture of the renderer's own.
    fn draw_views(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        let mut idle = std::mem::take(&mut self.cameras);
        for view in &plan.views {
            let key = (view.name.clone(), view.eye);
            let id = idle.remove(&key).unwrap_or_else(|| {
                self.cameras_made += 1;
                CameraId(self.cameras_made)
            });
            self.cameras.insert(key, id);
            self.renderer.set_camera(id, camera_of(view)?);
        }
        for id in idle.into_values() {
            self.renderer.remove_camera(id);
        }
        if !plan.views.is_empty() {
            // The number only tags the renderer's own deliveries, and here the core makes those.
            self.renderer.render(0);
        }
        Ok(())
    }
}

impl Backend for GpuDriven {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        for creation in &plan.creations {
            self.create(creation)?;
        }
        self.draw_views(plan)?;

        let mut encoder = self.device.create_command_encoder(&Default::default());
        for pass in &plan.passes {
            if let Some(view) = plan.view_finished_by(pass) {
                let camera = self.cameras[&(view.name.clone(), view.eye)];
                let picture = self.renderer.camera_output(camera).expect("it has just been drawn");
                let to = corner(self.image(view.target)?, view.rect);
                encoder.copy_texture_to_texture(picture.as_image_copy(), to, extent(view.rect.size));
            } else if let Pass::Copy(copy) = pass {
                // This renderer's pictures are opaque, so `force_opaque` asks for nothing more.
                let from = corner(self.image(copy.from)?, copy.rect);
                encoder.copy_texture_to_texture(
                    from,
                    self.image(copy.to)?.as_image_copy(),
                    extent(copy.rect.size),
                );
            }
        }
        for &(image, id) in &plan.readbacks {
            let image = self.image(image)?;
            let size = Size::new(image.width(), image.height()).map_err(BackendError::refused)?;
            let buffer = self.readbacks.get(&id.into()).ok_or(BackendError::StaleHandle(id.into()))?;
            let layout = wgpu::TexelCopyBufferLayout {
                bytes_per_row: Some(bytes_per_row(size)),
                ..Default::default()
            };
            encoder.copy_texture_to_buffer(
                image.as_image_copy(),
                wgpu::TexelCopyBufferInfo { buffer, layout },
                image.size(),
            );
            let sender = self.finished.0.clone();
            let mapped = buffer.clone();
            encoder.map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., move |result| {
                drop(sender.send(Finished::Readback(id, mapped, size, result)));
            });
        }
        self.queue.submit([encoder.finish()]);
        let sender = self.finished.0.clone();
        let submission = plan.submission;
        self.queue.on_submitted_work_done(move || drop(sender.send(Finished::Plan(submission))));

        for handle in &plan.releases {
            self.images.remove(handle);
            self.readbacks.remove(handle);
        }
        Ok(())
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        let how = if wait == Wait::No { wgpu::PollType::Poll } else { wgpu::PollType::wait_indefinitely() };
        self.device.poll(how).map_err(BackendError::refused)?;
        for finished in self.finished.1.try_iter() {
            match finished {
                Finished::Plan(submission) => on_event(Event::Completed(submission)),
                Finished::Readback(id, _, _, Err(cause)) => {
                    on_event(Event::ReadBack(id, Err(Fault::new(cause))))
                }
                Finished::Readback(id, buffer, size, Ok(())) => {
                    let bytes = buffer.get_mapped_range(..).map_err(BackendError::refused)?;
                    let pixels = Pixels::with_stride(&bytes, size, bytes_per_row(size) as usize);
                    on_event(Event::ReadBack(id, pixels.map_err(Fault::new)));
                    drop(bytes);
                    buffer.unmap();
                }
            }
        }
        Ok(())
    }

    /// The engine never calls this. `Run` does, for a scene's windows.
    fn read_image(&mut self, _: ImageId) -> Result<ImageData, BackendError> {
        Err(BackendError::refused("this backend gives pixels only to subscribers"))
    }
}

fn camera_of(view: &PlannedView) -> Result<Camera, BackendError> {
    let lens = view.scalars.and_then(|scalars| Some((scalars.pose, scalars.projection.fov_degrees()?)));
    let (pose, fov_degrees) =
        lens.ok_or_else(|| BackendError::refused(format_args!("view {:?} has no perspective", view.name)))?;
    Ok(Camera {
        position: pose.position.as_vec3().into(),
        target: (pose.position + pose.rotation() * DVec3::NEG_Z).as_vec3().into(),
        fov_y: fov_degrees.to_radians() as f32,
        viewport: Viewport {
            origin: [0, 0],
            size: [view.rect.size.width(), view.rect.size.height()],
            border: 0,
        },
    })
}

fn extent(size: Size) -> wgpu::Extent3d {
    wgpu::Extent3d { width: size.width(), height: size.height(), depth_or_array_layers: 1 }
}

fn corner(texture: &wgpu::Texture, rect: Rect) -> wgpu::TexelCopyTextureInfo<'_> {
    wgpu::TexelCopyTextureInfo {
        origin: wgpu::Origin3d { x: rect.x, y: rect.y, z: 0 },
        ..texture.as_image_copy()
    }
}

fn bytes_per_row(size: Size) -> u32 {
    (4 * size.width()).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}
