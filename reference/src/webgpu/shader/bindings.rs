//! A shader with the resources of one draw or dispatch.

use std::sync::Arc;

use viewproof_base::lock;

use super::{BoundAs, Memories, Shader, plain};
use crate::webgpu::resource::{BufferRange, Sampler, TextureView};

/// What a binding holds, or one element of a binding array.
#[derive(Clone, Debug)]
pub enum Resource {
    /// A uniform or storage buffer.
    Buffer(BufferRange),
    /// A sampled or storage texture.
    Texture(Arc<TextureView>),
    /// A sampler.
    Sampler(Sampler),
}

pub(crate) struct BoundShader {
    pub shader: Arc<Shader>,
    /// The elements of each slot.
    pub resources: Vec<Arc<[Resource]>>,
    /// The prologue's registers, once it has run.
    pub(super) uniforms: Vec<u32>,
}

impl BoundShader {
    pub fn new(shader: Arc<Shader>, find: impl FnMut(&naga::ResourceBinding) -> Arc<[Resource]>) -> Self {
        let mut this =
            Self { resources: shader.slots.iter().map(find).collect(), shader, uniforms: Vec::new() };
        let (mut registers, mut memories) = (vec![0; this.shader.prologue_registers], Memories::new(&this));
        for instruction in &this.shader.prologue {
            plain::execute(instruction, &mut registers[..], &mut memories);
        }
        this.uniforms = registers;
        for (&place, resources) in this.shader.slots.iter().zip(&this.resources) {
            for resource in resources.iter() {
                if let Resource::Buffer(BufferRange { buffer, bytes }) = resource {
                    let bound_as = BoundAs { shader: this.shader.clone(), place, bytes: bytes.clone() };
                    *lock(&buffer.last_bound_as) = Some(bound_as);
                }
            }
        }
        this
    }
}
