//! A shader with the resources of one draw or dispatch.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::{Memories, Register, Shader, Taint, plain};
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
    /// Those of the body's uniforms that are tainted, once the check of portability has asked.
    pub(super) uniform_taints: OnceLock<Vec<(Register, Taint)>>,
    /// No other has the same, so a wave can tell that it already holds these uniforms.
    pub(super) id: u64,
}

impl BoundShader {
    pub fn new(shader: Arc<Shader>, find: impl FnMut(&naga::ResourceBinding) -> Arc<[Resource]>) -> Self {
        let mut this = Self::without_uniforms(shader, find);
        let mut registers = vec![0; this.shader.prologue_registers];
        let mut memories = Memories::new(&this);
        for instruction in &this.shader.prologue {
            plain::execute(instruction, &mut registers[..], &mut memories);
        }
        this.uniforms = registers;
        this
    }

    /// Returns one whose resources can be read, but which no wave may run.
    pub(super) fn without_uniforms(
        shader: Arc<Shader>,
        find: impl FnMut(&naga::ResourceBinding) -> Arc<[Resource]>,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self {
            resources: shader.slots.iter().map(find).collect(),
            shader,
            uniforms: Vec::new(),
            uniform_taints: OnceLock::new(),
            id,
        }
    }
}
