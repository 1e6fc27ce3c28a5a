//! The objects of features that the adapter does not offer. Making one is a validation error, and it does nothing.

use std::sync::Arc;

use super::context::Context;
use super::wgpu;
use super::wgpu::custom::*;

#[derive(Clone, Debug)]
pub(super) struct Absent(#[allow(dead_code, reason = "wgpu 30 has no use for it")] Arc<Context>);

impl Absent {
    pub fn refused(context: &Arc<Context>, feature: &str) -> Self {
        context.raise_invalid(format!("Features {feature} are required but not enabled on the device"));
        Self(context.clone())
    }
}

impl TlasInterface for Absent {}

impl ExternalTextureInterface for Absent {
    fn destroy(&self) {}
}

impl PipelineCacheInterface for Absent {
    fn get_data(&self) -> Option<Vec<u8>> {
        None
    }
}

impl BlasInterface for Absent {
    fn prepare_compact_async(&self, callback: BlasCompactCallback) {
        callback(Err(wgpu::BlasAsyncError));
    }

    fn ready_for_compaction(&self) -> bool {
        false
    }
}

since_31! {
    impl RayTracingPipelineInterface for Absent {
        fn get_bind_group_layout(&self, _: u32) -> DispatchBindGroupLayout {
            self.0.invalid_render_pipeline().get_bind_group_layout(0)
        }
    }

    /// wgpu's trait asks for it.
    impl Drop for Absent {
        fn drop(&mut self) {}
    }

    impl RayTracingPassInterface for Absent {
        fn set_pipeline(&mut self, _: &DispatchRayTracingPipeline) {}
        fn set_bind_group(&mut self, _: u32, _: Option<&DispatchBindGroup>, _: &[u32]) {}
        fn set_immediates(&mut self, _: u32, _: &[u8]) {}
        fn insert_debug_marker(&mut self, _: &str) {}
        fn push_debug_group(&mut self, _: &str) {}
        fn pop_debug_group(&mut self) {}
        fn trace_rays(&mut self, _: u32, _: u32, _: u32) {}
        fn trace_rays_indirect(&mut self, _: &DispatchBuffer, _: u64) {}
    }
}
