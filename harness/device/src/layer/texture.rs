//! Textures, their views, and samplers.

use std::slice::from_ref;
use std::sync::Arc;

use viewproof_base::invalid;

use super::context::Context;
use super::faults::named;
use super::wgpu::custom::*;
use super::{Twinned, convert, engine, ours, wgpu};
use crate::census::{Counted, ObjectKind};
use crate::cost::ResourceName;
use crate::lifetime::{Held, Lifetime};
use crate::{Invalid, Picture, float_mode};

#[derive(Clone, Debug)]
pub(super) struct Texture {
    pub twin: wgpu::Texture,
    pub own: Held<engine::resource::Texture>,
    /// The twin may have been told of another.
    #[allow(dead_code, reason = "wgpu 30 keeps a texture's descriptor itself")]
    sample_count: u32,
    lifetime: Arc<Lifetime>,
    context: Arc<Context>,
}

#[derive(Debug)]
pub(super) struct TextureView {
    pub twin: wgpu::TextureView,
    pub own: Held<engine::resource::TextureView>,
    pub lifetime: Arc<Lifetime>,
    context: Arc<Context>,
    _counted: Counted,
}

pub(super) type Sampler = Twinned<wgpu::Sampler, engine::resource::Sampler>;

impl TextureViewInterface for TextureView {}
impl SamplerInterface for Sampler {}

impl Texture {
    pub fn new(context: &Arc<Context>, descriptor: &wgpu::TextureDescriptor<'_>, lacks_memory: bool) -> Self {
        let sample_count =
            context.format_features.sample_count_for_twin(descriptor.sample_count, [descriptor.format]);
        let for_twin = wgpu::TextureDescriptor { sample_count, ..descriptor.clone() };
        let (twin, is_valid) = context.checked(|| context.device.create_texture(&for_twin));
        let own = is_valid.then(|| {
            if lacks_memory {
                return Err(engine::ExecutionError::over_budget("the simulation has no memory for it"));
            }
            until_30! { let binding_dimension = None; }
            since_31! { let binding_dimension = descriptor.texture_binding_view_dimension; }
            let shape = engine::resource::TextureShape {
                label: descriptor.label.unwrap_or_default().into(),
                usage: convert(descriptor.usage),
                view_formats: convert(descriptor.view_formats.to_vec()),
                binding_dimension,
                size: convert(descriptor.size),
                mip_level_count: descriptor.mip_level_count,
                sample_count: descriptor.sample_count,
                dimension: convert(descriptor.dimension),
                format: convert(descriptor.format),
            };
            context.check_memory_limit(shape.bytes())?;
            engine::resource::Texture::new(shape)
        });
        let own = own.transpose().unwrap_or_else(|error| {
            // Then any use of it is an error too.
            twin.destroy();
            context.raise_out_of_memory(error);
            None
        });
        let own = own.map(Arc::new);
        if let Some((run, own)) = context.simulated_run().zip(own.as_ref()) {
            run.add_resource(
                own,
                named("texture", descriptor.label),
                descriptor.format.theoretical_memory_footprint(descriptor.size),
            );
        }
        context.cost().textures_created += u64::from(own.is_some());
        let bytes = own.as_ref().map_or(0, |own| own.shape.bytes());
        let name = ResourceName { kind: "texture", label: descriptor.label.unwrap_or_default().into() };
        let counted = context.census.add_with_memory(ObjectKind::Texture, bytes);
        let lifetime = context.machine.start_lifetime(own.as_ref(), name, bytes, counted);
        Self {
            twin,
            own: Held::new(own, from_ref(&lifetime)),
            sample_count: descriptor.sample_count,
            lifetime,
            context: context.clone(),
        }
    }

    /// With one level, layer and sample.
    pub fn flat(
        label: &'static str,
        [width, height]: [u32; 2],
        format: wgpu::TextureFormat,
        usage: wgpu::TextureUsages,
    ) -> wgpu::TextureDescriptor<'static> {
        let (label, size) = (Some(label), wgpu::Extent3d { width, height, depth_or_array_layers: 1 });
        let (mip_level_count, sample_count, dimension) = (1, 1, wgpu::TextureDimension::D2);
        until_30! {
            let descriptor = wgpu::TextureDescriptor {
                label, size, mip_level_count, sample_count, dimension, format, usage, view_formats: &[],
            };
        }
        since_31! {
            let descriptor = wgpu::TextureDescriptor {
                label, size, mip_level_count, sample_count, dimension, format, usage, view_formats: &[],
                texture_binding_view_dimension: None,
            };
        }
        descriptor
    }

    /// One end of a copy, for the twin and for the reference.
    pub fn part<'a>(
        place: wgpu::TexelCopyTextureInfo<'a>,
        size: wgpu::Extent3d,
    ) -> (wgpu::TexelCopyTextureInfo<'a>, Option<engine::command::TextureBox>) {
        let (this, mip_level) = (ours(place.texture.as_custom::<Self>()), place.mip_level);
        let (aspect, origin, size) = (convert(place.aspect), convert(place.origin), convert(size));
        let own = this.own.get().map(|texture| engine::command::TextureBox {
            texture,
            mip_level,
            aspect,
            origin,
            size,
        });
        (wgpu::TexelCopyTextureInfo { texture: &this.twin, ..place }, own)
    }

    pub fn holds_on_other_devices(&self) -> Result<(), Invalid> {
        let own = self.own.get().ok_or_else(|| invalid("the texture is invalid or destroyed"))?;
        let view = engine::resource::TextureView::new(own, Default::default());
        let view = view.map_err(|error| invalid(error.message))?;
        self.context.machine.ran_everything()?;
        self.context.exclusively(|_| self.context.machine.holds_on_other_devices(&view))
    }

    pub fn picture(&self) -> Result<Picture, Invalid> {
        let own = self.own.get().ok_or_else(|| invalid("the texture is invalid or destroyed"))?;
        let view = engine::resource::TextureView::new(own, Default::default());
        self.context.picture(&view.map_err(|error| invalid(error.message))?)
    }
}

impl TextureInterface for Texture {
    fn create_view(&self, descriptor: &wgpu::TextureViewDescriptor<'_>) -> DispatchTextureView {
        let (twin, is_valid) = self.context.checked(|| self.twin.create_view(descriptor));
        let own = self.own.get().filter(|_| is_valid).and_then(|texture| {
            until_30! { let swizzle = None; }
            since_31! { let swizzle = Some(descriptor.swizzle).filter(|swizzle| *swizzle != Default::default()); }
            let shape = engine::resource::ViewShape {
                format: convert(descriptor.format),
                dimension: convert(descriptor.dimension),
                usage: convert(descriptor.usage),
                aspect: convert(descriptor.aspect),
                base_mip_level: descriptor.base_mip_level,
                mip_level_count: descriptor.mip_level_count,
                base_array_layer: descriptor.base_array_layer,
                array_layer_count: descriptor.array_layer_count,
                swizzle,
            };
            engine::resource::TextureView::new(texture, shape).ok()
        });
        DispatchTextureView::custom(TextureView {
            twin,
            own: Held::new(own.map(Arc::new), from_ref(&self.lifetime)),
            lifetime: self.lifetime.clone(),
            context: self.context.clone(),
            _counted: self.context.census.add(ObjectKind::TextureView),
        })
    }

    fn destroy(&self) {
        // The twin goes first, so that it refuses all work that the reference can no longer be given.
        self.twin.destroy();
        self.lifetime.destroy();
    }

    since_31! {
        fn size(&self) -> wgpu::Extent3d {
            self.twin.size()
        }

        fn mip_level_count(&self) -> u32 {
            self.twin.mip_level_count()
        }

        fn sample_count(&self) -> u32 {
            self.sample_count
        }

        fn dimension(&self) -> wgpu::TextureDimension {
            self.twin.dimension()
        }

        fn format(&self) -> wgpu::TextureFormat {
            self.twin.format()
        }

        fn usage(&self) -> wgpu::TextureUsages {
            self.twin.usage()
        }

        fn texture_binding_view_dimension(&self) -> Option<wgpu::TextureViewDimension> {
            self.twin.texture_binding_view_dimension()
        }
    }
}

impl TextureView {
    pub fn picture(&self) -> Result<Picture, Invalid> {
        let own =
            self.own.get().ok_or_else(|| invalid("the view is invalid, or its texture is destroyed"))?;
        self.context.picture(&own)
    }
}

impl Context {
    fn picture(&self, view: &engine::resource::TextureView) -> Result<Picture, Invalid> {
        // A test may be asking another `TestGpu` than the one that drew this.
        self.machine.ran_everything()?;
        self.exclusively(|_| {
            self.machine.note_picture(view);
            let picture = float_mode::in_default_mode(|| view.picture())?;
            Ok(match self.machine.now(Some(view.texture.clone())) {
                Some(moment) => picture.with_source(moment),
                None => picture,
            })
        })
    }

    pub(super) fn sampler(&self, descriptor: &wgpu::SamplerDescriptor<'_>) -> Sampler {
        let (twin, is_valid) = self.checked(|| self.device.create_sampler(descriptor));
        // Where a device has no anisotropic filtering, wgpu leaves it out with no error.
        let is_anisotropic =
            self.capabilities.downlevel_flags.contains(wgpu::DownlevelFlags::ANISOTROPIC_FILTERING);
        let max_anisotropy = if is_anisotropic { 16 } else { 1 };
        let own = engine::resource::Sampler {
            address_modes: convert([
                descriptor.address_mode_u,
                descriptor.address_mode_v,
                descriptor.address_mode_w,
            ]),
            mag_filter: convert(descriptor.mag_filter),
            min_filter: convert(descriptor.min_filter),
            mipmap_filter: match descriptor.mipmap_filter {
                wgpu::MipmapFilterMode::Nearest => wgpu_types::FilterMode::Nearest,
                wgpu::MipmapFilterMode::Linear => wgpu_types::FilterMode::Linear,
            },
            lod_clamp: [descriptor.lod_min_clamp, descriptor.lod_max_clamp],
            compare: convert(descriptor.compare),
            anisotropy: descriptor.anisotropy_clamp.min(max_anisotropy),
            border: match descriptor.border_color {
                Some(wgpu::SamplerBorderColor::OpaqueWhite) => [1.0; 4],
                Some(wgpu::SamplerBorderColor::OpaqueBlack) => [0.0, 0.0, 0.0, 1.0],
                _ => [0.0; 4],
            },
        };
        Sampler { twin, own: is_valid.then_some(own), _counted: Some(self.census.add(ObjectKind::Sampler)) }
    }
}
