//! Each format sampled, loaded, stored and blended, and each dimension, address mode and kind of lookup.

use wgpu::TextureFormat::{self, *};
use wgpu::{AddressMode, BindingResource, FilterMode, TextureFormatFeatureFlags, TextureSampleType};
use wgpu::{TextureUsages, TextureViewDimension};

use crate::bench::Bench;
use crate::drawing::Drawing;
use crate::{LAYERS, Row, SIDE, Work, compute, pass, row};

/// Every core colour format, and one compressed format for each format that such texels are held in.
const FORMATS: [TextureFormat; 42] = [
    R8Unorm,
    R8Snorm,
    R8Uint,
    R8Sint,
    R16Uint,
    R16Sint,
    R16Float,
    Rg8Unorm,
    Rg8Snorm,
    Rg8Uint,
    Rg8Sint,
    R32Uint,
    R32Sint,
    R32Float,
    Rg16Uint,
    Rg16Sint,
    Rg16Float,
    Rgba8Unorm,
    Rgba8UnormSrgb,
    Rgba8Snorm,
    Rgba8Uint,
    Rgba8Sint,
    Bgra8Unorm,
    Bgra8UnormSrgb,
    Rgb9e5Ufloat,
    Rgb10a2Uint,
    Rgb10a2Unorm,
    Rg11b10Ufloat,
    Rg32Uint,
    Rg32Sint,
    Rg32Float,
    Rgba16Uint,
    Rgba16Sint,
    Rgba16Float,
    Rgba32Uint,
    Rgba32Sint,
    Rgba32Float,
    Bc1RgbaUnorm,
    Bc4RUnorm,
    Bc5RgUnorm,
    Bc6hRgbUfloat,
    Bc7RgbaUnormSrgb,
];

/// Eight lookups for each pixel, about a texel apart.
#[derive(Clone)]
struct Lookups {
    format: TextureFormat,
    dimension: TextureViewDimension,
    /// The WGSL type of `image`.
    image: String,
    has_mips: bool,
    sampler: wgpu::SamplerDescriptor<'static>,
    /// A `vec4f`, from `image`, `filtering` and `uv`.
    expression: String,
}

impl Lookups {
    fn of(format: TextureFormat, expression: &str) -> Self {
        let sampler = wgpu::SamplerDescriptor {
            mag_filter: FilterMode::Linear,
            min_filter: FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        };
        let image = format!("texture_2d<{}>", scalar_of(format));
        let dimension = TextureViewDimension::D2;
        Self { format, dimension, image, has_mips: false, sampler, expression: expression.into() }
    }

    fn view(&self, bench: &Bench) -> wgpu::TextureView {
        use TextureViewDimension::*;
        let size = match self.dimension {
            D1 => [SIDE, 1, 1],
            D2 => [SIDE, SIDE, 1],
            D2Array | Cube | CubeArray => [SIDE / 2, SIDE / 2, 6],
            D3 => [64; 3],
        };
        let mut shape = bench.shape(self.format, size);
        shape.dimension = self.dimension.compatible_texture_dimension();
        shape.usage = TextureUsages::TEXTURE_BINDING;
        shape.mip_level_count = if self.has_mips { 6 } else { 1 };
        let mut dice = fastrand::Rng::with_seed(1);
        // Without its two high bits a byte is never part of a NaN, and with the next it is never part of a subnormal.
        let count = 2 * self.format.theoretical_memory_footprint(shape.size);
        let texture = match self.format {
            Depth32Float => bench.device.create_texture(&shape),
            _ => bench.texture(&shape, &Vec::from_iter((0..count).map(|_| dice.u8(0x22..0x3c)))),
        };
        texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(self.dimension),
            ..Default::default()
        })
    }

    fn work<'a>(&self, bench: &'a Bench) -> Work<'a> {
        let Self { image, expression, .. } = self;
        let kind = if self.sampler.compare.is_some() { "sampler_comparison" } else { "sampler" };
        let taps = String::from_iter((0..8).map(|tap| {
            format!(
                "{{ let uv = in.uv * vec2f(1.21, 0.93) + in.uv.yx * 0.11 + {}; sum += {expression}; }}",
                f64::from(tap) / 500.0 - 0.1
            )
        }));
        let text = format!(
            "{LAYERS} @group(0) @binding(0) var image: {image}; @group(0) @binding(1) var filtering: {kind};
            @fragment fn main(in: Varyings) -> @location(0) vec4f {{ var sum = vec4f(); {taps} return sum / 8; }}"
        );
        let view = self.view(bench);
        let sampler = bench.device.create_sampler(&self.sampler);
        let resources = [BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)];
        let count = 1 + usize::from(expression.contains("filtering"));
        pass(bench, &Drawing::default(), &text, &resources[..count], |pass| pass.draw(0..3, 0..1))
    }

    fn row(self, name: String) -> Row {
        row(name, move |bench| self.work(bench))
    }
}

fn scalar_of(format: TextureFormat) -> &'static str {
    match format.sample_type(None, None) {
        Some(TextureSampleType::Uint) => "u32",
        Some(TextureSampleType::Sint) => "i32",
        _ => "f32",
    }
}

const SAMPLE: &str = "textureSample(image, filtering, uv)";
const LOAD: &str = "vec4f(textureLoad(image, vec2u(saturate(uv) * 511), 0))";

fn store(bench: &Bench, format: TextureFormat) -> Work<'_> {
    let view =
        bench.device.create_texture(&bench.shape(format, [SIDE, SIDE, 1])).create_view(&Default::default());
    let text = format!(
        "@group(0) @binding(0) var image: texture_storage_2d<{}, write>;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {{
            textureStore(image, id.xy, vec4<{}>(vec4f(id.xyxy) / 300));
        }}",
        format!("{format:?}").to_lowercase(),
        scalar_of(format)
    );
    compute::dispatch(bench, &text, &[BindingResource::TextureView(&view)], [SIDE / 8, SIDE / 8])
}

/// Eight layers.
fn draw_into(bench: &Bench, format: TextureFormat, blend: Option<wgpu::BlendState>) -> Work<'_> {
    let scalar = scalar_of(format);
    let text = format!(
        "{LAYERS} @fragment fn main(in: Varyings) -> @location(0) vec4<{scalar}> {{ return vec4<{scalar}>(vec4f(in.uv, 0.7, 0.4)); }}"
    );
    let drawing = Drawing::to(wgpu::ColorTargetState { blend, ..format.into() });
    pass(bench, &drawing, &text, &[], |pass| pass.draw(0..3, 0..8))
}

fn format_rows(format: TextureFormat) -> Vec<Row> {
    let features = wgpu::Features::TEXTURE_COMPRESSION_BC
        | wgpu::Features::RG11B10UFLOAT_RENDERABLE
        | wgpu::Features::FLOAT32_FILTERABLE;
    let allowed = format.guaranteed_format_features(features);
    let mut rows = vec![Lookups::of(format, LOAD).row(format!("load {format:?}"))];
    if allowed.flags.contains(TextureFormatFeatureFlags::FILTERABLE) {
        rows.push(Lookups::of(format, SAMPLE).row(format!("sample {format:?}")));
    }
    if allowed.allowed_usages.contains(TextureUsages::STORAGE_BINDING) {
        rows.push(row(format!("store {format:?}"), move |bench| store(bench, format)));
    }
    if allowed.allowed_usages.contains(TextureUsages::RENDER_ATTACHMENT) {
        let blend = allowed
            .flags
            .contains(TextureFormatFeatureFlags::BLENDABLE)
            .then_some(wgpu::BlendState::ALPHA_BLENDING);
        let verb = if blend.is_some() { "blend" } else { "draw" };
        rows.push(row(format!("{verb} {format:?}"), move |bench| draw_into(bench, format, blend)));
    }
    rows
}

fn dimension_row(dimension: TextureViewDimension) -> Row {
    use TextureViewDimension::*;
    let (image, coordinates) = match dimension {
        D1 => ("1d", "uv.x"),
        D2 => ("2d", "uv"),
        D2Array => ("2d_array", "uv, i32(uv.x * 6)"),
        Cube => ("cube", "vec3f(uv * 3 - 1.5, 1)"),
        CubeArray => ("cube_array", "vec3f(uv * 3 - 1.5, 1), 0"),
        D3 => ("3d", "vec3f(uv, uv.x * uv.y)"),
    };
    let lookups = Lookups::of(Rgba8Unorm, &format!("textureSample(image, filtering, {coordinates})"));
    Lookups { dimension, image: format!("texture_{image}<f32>"), ..lookups }
        .row(format!("dimension {dimension:?}"))
}

fn address_row(mode: AddressMode) -> Row {
    let mut lookups = Lookups::of(Rgba8Unorm, SAMPLE);
    lookups.sampler.address_mode_u = mode;
    lookups.sampler.address_mode_v = mode;
    lookups.sampler.border_color =
        (mode == AddressMode::ClampToBorder).then_some(wgpu::SamplerBorderColor::OpaqueWhite);
    lookups.row(format!("address {mode:?}"))
}

fn lookup_rows() -> Vec<Row> {
    let mipped = |expression: &str| Lookups { has_mips: true, ..Lookups::of(Rgba8UnormSrgb, expression) };
    let shadow = |expression: &str| {
        let mut lookups =
            Lookups { image: "texture_depth_2d".into(), ..Lookups::of(Depth32Float, expression) };
        lookups.sampler.compare = Some(wgpu::CompareFunction::Less);
        lookups
    };
    let nearest = Lookups { sampler: Default::default(), ..Lookups::of(Rgba8Unorm, SAMPLE) };
    let mut anisotropic = mipped("textureSample(image, filtering, uv * vec2f(4, 1))");
    anisotropic.sampler.anisotropy_clamp = 16;
    let kinds = [
        ("nearest", nearest),
        ("trilinear", mipped(SAMPLE)),
        ("anisotropic", anisotropic),
        ("bias", mipped("textureSampleBias(image, filtering, uv, 1)")),
        ("level", mipped("textureSampleLevel(image, filtering, uv, uv.x * 3)")),
        ("gradients", mipped("textureSampleGrad(image, filtering, uv, uv / 100, uv.yx / 200)")),
        ("offset", mipped("textureSample(image, filtering, uv, vec2i(1, -2))")),
        ("gather", Lookups::of(Rgba8Unorm, "textureGather(1, image, filtering, uv)")),
        ("compare", shadow("vec4f(textureSampleCompare(image, filtering, uv, uv.x))")),
        ("gather and compare", shadow("textureGatherCompare(image, filtering, uv, uv.x)")),
    ];
    kinds.into_iter().map(|(name, lookups)| lookups.row(format!("lookup {name}"))).collect()
}

pub fn rows() -> Vec<Row> {
    use AddressMode::*;
    use TextureViewDimension::*;
    let mut rows = Vec::from_iter(FORMATS.into_iter().flat_map(format_rows));
    rows.extend([D1, D2, D2Array, Cube, CubeArray, D3].map(dimension_row));
    rows.extend([ClampToEdge, Repeat, MirrorRepeat, ClampToBorder].map(address_row));
    rows.extend(lookup_rows());
    rows
}
