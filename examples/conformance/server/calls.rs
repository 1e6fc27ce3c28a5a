//! The calls that JavaScript may make. They are WebGPU's methods, with each object given by its id.

use std::any::Any;
use std::error::Error;
use std::sync::{Arc, Mutex, mpsc};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::{Adapter, DeviceDescriptor, Outcome};
use crate::commands::{self, TexelCopyTextureInfo};
use crate::device::{Device, ErrorFilter, ErrorLog};
use crate::objects::{Id, Objects};
use crate::wire::Reply;
use crate::{bindings, passes, pipelines, resources};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    DescribeAdapter {},
    #[expect(clippy::enum_variant_names, reason = "WebGPU has that name for the call")]
    RequestDevice {
        id: u64,
        descriptor: DeviceDescriptor,
    },
    /// Makes an object, and keeps it under `id`.
    Create {
        device: Id<Device>,
        id: u64,
        descriptor: Descriptor,
    },
    Call {
        device: Id<Device>,
        method: Method,
    },
    /// JavaScript has collected these objects.
    Release {
        ids: Vec<u64>,
    },
    /// Asks for the first error and the findings since the last such request.
    TakeDiagnosis {},
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Descriptor {
    Buffer(resources::BufferDescriptor),
    Texture(resources::TextureDescriptor),
    TextureView(resources::TextureViewDescriptor),
    Sampler(resources::SamplerDescriptor),
    QuerySet(resources::QuerySetDescriptor),
    BindGroupLayout(bindings::BindGroupLayoutDescriptor),
    BindGroup(bindings::BindGroupDescriptor),
    PipelineLayout(bindings::PipelineLayoutDescriptor),
    ShaderModule(pipelines::ShaderModuleDescriptor),
    ComputePipeline(pipelines::ComputePipelineDescriptor),
    RenderPipeline(Box<pipelines::RenderPipelineDescriptor>),
    LayoutOfComputePipeline { pipeline: Id<wgpu::ComputePipeline>, index: u32 },
    LayoutOfRenderPipeline { pipeline: Id<wgpu::RenderPipeline>, index: u32 },
    CommandBuffer(commands::CommandBufferDescriptor),
    RenderBundle(passes::RenderBundleDescriptor),
}

/// Those that give a promise in WebGPU are answered, and the others are not.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Method {
    PushErrorScope {
        filter: ErrorFilter,
    },
    PopErrorScope {},
    RaiseValidationError {
        message: String,
    },
    Submit {
        command_buffers: Vec<Id<wgpu::CommandBuffer>>,
    },
    OnSubmittedWorkDone {},
    WriteBuffer {
        buffer: Id<wgpu::Buffer>,
        buffer_offset: u64,
    },
    WriteTexture {
        destination: TexelCopyTextureInfo,
        data_layout: commands::DataLayout,
        size: wgpu::Extent3d,
    },
    MapAsync {
        buffer: Id<wgpu::Buffer>,
        is_for_writing: bool,
        offset: u64,
        size: u64,
    },
    WriteMappedRange {
        buffer: Id<wgpu::Buffer>,
        offset: u64,
    },
    Unmap {
        buffer: Id<wgpu::Buffer>,
    },
    GetCompilationInfo {
        module: Id<wgpu::ShaderModule>,
    },
    DestroyBuffer {
        buffer: Id<wgpu::Buffer>,
    },
    DestroyTexture {
        texture: Id<wgpu::Texture>,
    },
    DestroyQuerySet {
        query_set: Id<wgpu::QuerySet>,
    },
    DestroyDevice {},
}

pub struct Server {
    adapter: Adapter,
    objects: Objects,
    error_log: Arc<Mutex<ErrorLog>>,
}

impl Server {
    pub fn new(adapter: Adapter) -> Self {
        Self { adapter, objects: Objects::default(), error_log: Arc::default() }
    }

    /// Returns the answer, if the request is one that has an answer.
    pub fn call(&mut self, request: Request, bytes: &[u8]) -> Option<Reply> {
        match request {
            Request::DescribeAdapter {} => return Some(Reply::value(self.adapter.describe())),
            Request::RequestDevice { id, descriptor } => return Some(self.request_device(id, descriptor)),
            Request::Create { device, id, descriptor } => {
                let object = create(&self.objects[device], &self.objects, descriptor);
                self.objects.insert(id, object);
            }
            Request::Call { device, method } => {
                let device = self.objects[device].clone();
                return call_method(&device, &mut self.objects, method, bytes);
            }
            Request::Release { ids } => {
                for id in ids {
                    self.objects.release(id);
                }
            }
            Request::TakeDiagnosis {} => {
                let error = self.error_log.lock().unwrap().first_message.take();
                let Outcome { findings, alarm } = self.adapter.take_outcome();
                return Some(Reply::value(json!({ "error": error, "findings": findings, "alarm": alarm })));
            }
        }
        None
    }

    pub fn take_uncaptured_errors(&self) -> Vec<Reply> {
        let errors = std::mem::take(&mut self.error_log.lock().unwrap().uncaptured);
        let events =
            errors.into_iter().map(|(device, error)| json!({ "device": device, "uncaptured": error }));
        events.map(|json| Reply { json, bytes: Vec::new() }).collect()
    }

    fn request_device(&mut self, id: u64, descriptor: DeviceDescriptor) -> Reply {
        match self.adapter.request_device(descriptor) {
            Ok((device, queue)) => {
                self.objects.insert(id, Box::new(Device::new(id, device, queue, self.error_log.clone())));
                Reply::value(Value::Null)
            }
            Err(error) => Reply::refusal(error),
        }
    }
}

fn create(device: &Device, objects: &Objects, descriptor: Descriptor) -> Box<dyn Any> {
    let inner = &device.inner;
    match descriptor {
        Descriptor::Buffer(descriptor) => Box::new(descriptor.create(inner)),
        Descriptor::Texture(descriptor) => Box::new(descriptor.create(inner)),
        Descriptor::TextureView(descriptor) => Box::new(descriptor.create(objects)),
        Descriptor::Sampler(descriptor) => Box::new(descriptor.create(inner)),
        Descriptor::QuerySet(descriptor) => Box::new(descriptor.create(inner)),
        Descriptor::BindGroupLayout(descriptor) => Box::new(descriptor.create(inner)),
        Descriptor::BindGroup(descriptor) => Box::new(descriptor.create(inner, objects)),
        Descriptor::PipelineLayout(descriptor) => Box::new(descriptor.create(inner, objects)),
        Descriptor::ShaderModule(descriptor) => Box::new(descriptor.create(device)),
        Descriptor::ComputePipeline(descriptor) => Box::new(descriptor.create(inner, objects)),
        Descriptor::RenderPipeline(descriptor) => Box::new(descriptor.create(inner, objects)),
        Descriptor::LayoutOfComputePipeline { pipeline, index } => {
            Box::new(objects[pipeline].get_bind_group_layout(index))
        }
        Descriptor::LayoutOfRenderPipeline { pipeline, index } => {
            Box::new(objects[pipeline].get_bind_group_layout(index))
        }
        Descriptor::CommandBuffer(descriptor) => Box::new(descriptor.create(inner, objects)),
        Descriptor::RenderBundle(descriptor) => Box::new(descriptor.create(inner, objects)),
    }
}

fn call_method(device: &Device, objects: &mut Objects, method: Method, bytes: &[u8]) -> Option<Reply> {
    match method {
        Method::PushErrorScope { filter } => device.push_error_scope(filter),
        Method::PopErrorScope {} => {
            return Some(
                device.pop_error_scope().map_or_else(Reply::refusal, |error| Reply::value(json!(error))),
            );
        }
        Method::RaiseValidationError { message } => device.raise_validation_error(message),
        Method::Submit { command_buffers } => {
            match command_buffers.into_iter().map(|id| objects.take(id)).collect::<Option<Vec<_>>>() {
                Some(command_buffers) => _ = device.queue.submit(command_buffers),
                None => device.raise_validation_error("a command buffer was submitted twice".into()),
            }
        }
        Method::OnSubmittedWorkDone {} => {
            return Some(device.wait().map_or_else(Reply::refusal, |()| Reply::value(Value::Null)));
        }
        Method::WriteBuffer { buffer, buffer_offset } => {
            device.queue.write_buffer(&objects[buffer], buffer_offset, bytes);
        }
        Method::WriteTexture { destination, data_layout, size } => {
            device.queue.write_texture(destination.resolve(objects), bytes, data_layout.into(), size);
        }
        Method::MapAsync { buffer, is_for_writing, offset, size } => {
            let mode = if is_for_writing { wgpu::MapMode::Write } else { wgpu::MapMode::Read };
            let slice = objects[buffer].slice(offset..offset + size);
            return Some(map(device, slice, mode).map_or_else(Reply::refusal, Reply::bytes));
        }
        Method::WriteMappedRange { buffer, offset } => {
            // An invalid buffer has no range, and has raised its error already.
            if let Ok(mut range) = objects[buffer].get_mapped_range_mut(offset..offset + bytes.len() as u64) {
                range.copy_from_slice(bytes);
            }
        }
        Method::Unmap { buffer } => {
            // In WebGPU this is never an error, even for a buffer whose map has failed.
            let scope = device.inner.push_error_scope(wgpu::ErrorFilter::Validation);
            objects[buffer].unmap();
            drop(scope);
        }
        Method::GetCompilationInfo { module } => {
            let info = pollster::block_on(objects[module].get_compilation_info());
            return Some(Reply::value(json!(info.messages)));
        }
        Method::DestroyBuffer { buffer } => objects[buffer].destroy(),
        Method::DestroyTexture { texture } => objects[texture].destroy(),
        Method::DestroyQuerySet { query_set } => objects[query_set].destroy(),
        Method::DestroyDevice {} => device.inner.destroy(),
    }
    None
}

/// Maps a range. If that is for reading it returns the bytes, since JavaScript's `getMappedRange` cannot wait for them.
fn map(
    device: &Device,
    slice: wgpu::BufferSlice<'_>,
    mode: wgpu::MapMode,
) -> Result<Vec<u8>, Box<dyn Error>> {
    let (sender, receiver) = mpsc::channel();
    slice.map_async(mode, move |result| _ = sender.send(result));
    device.wait()?;
    receiver.try_recv()??;
    Ok(if mode == wgpu::MapMode::Read { slice.get_mapped_range()?.to_vec() } else { Vec::new() })
}
