//! Plain wgpu, which runs the same on the reference and on a driver.

use viewproof_device::{Picture, Size};

/// Neighbours that differ by more lie on an edge.
const EDGE_LEVELS: u8 = 12;

/// Draws this many more frames, and reads back the last.
pub type Frames = Box<dyn FnMut(usize) -> Picture>;

pub fn driver() -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
}

/// Panics if the driver lacks one of these features, so that a test which cannot run does not pass.
#[track_caller]
pub fn driver_adapter(needs: wgpu::Features) -> wgpu::Adapter {
    let adapter =
        pollster::block_on(driver().request_adapter(&Default::default())).expect("there is an adapter");
    let missing = needs - adapter.features();
    assert!(missing.is_empty(), "{} lacks {missing:?}", adapter.get_info().name);
    adapter
}

pub struct Opened {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Opened {
    /// With all that the adapter has, but for what is experimental.
    pub fn new(instance: &wgpu::Instance) -> Self {
        let adapter =
            pollster::block_on(instance.request_adapter(&Default::default())).expect("there is an adapter");
        let left_out = wgpu::Features::all_experimental_mask() | wgpu::Features::MAPPABLE_PRIMARY_BUFFERS;
        let (required_features, required_limits) = (adapter.features() - left_out, adapter.limits());
        let descriptor = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).expect("it opens");
        Self { adapter, device, queue }
    }

    /// The width is a multiple of 64, so that rows need no padding.
    pub fn target(
        &self,
        [width, height]: [u32; 2],
        format: wgpu::TextureFormat,
        usage: wgpu::TextureUsages,
    ) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: usage | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        })
    }

    pub fn read(&self, texture: &wgpu::Texture) -> Picture {
        let (row_bytes, usage) =
            (4 * texture.width(), wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ);
        let size = u64::from(row_bytes * texture.height());
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            texture.size(),
        );
        self.queue.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("it maps"));
        self.device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
        picture([texture.width(), texture.height()], &buffer.get_mapped_range(..).expect("it is mapped"))
    }
}

pub fn picture([width, height]: [u32; 2], bytes: &[u8]) -> Picture {
    let size = Size::new(width, height).expect("it is small");
    Picture::from_fn(size, |x, y| bytes.as_chunks().0[(y * width + x) as usize])
}

fn levels_apart(a: [u8; 4], b: [u8; 4]) -> u8 {
    (0..4).map(|channel| a[channel].abs_diff(b[channel])).fold(0, u8::max)
}

#[track_caller]
pub fn assert_agree_away_from_edges(reference: &Picture, driver: &Picture, levels: u8, cracks: usize) {
    let size = reference.size();
    assert_eq!(size, driver.size());
    let is_smooth = |&[x, y]: &[u32; 2]| {
        let mut around =
            (0..9).filter_map(|at| reference.get((x + at % 3).checked_sub(1)?, (y + at / 3).checked_sub(1)?));
        around.all(|other| reference.get(x, y).is_some_and(|own| levels_apart(own, other) <= EDGE_LEVELS))
    };
    let pixels = (0..size.height()).flat_map(|y| (0..size.width()).map(move |x| [x, y]));
    let apart = |[x, y]: [u32; 2]| Some((levels_apart(reference.get(x, y)?, driver.get(x, y)?), [x, y]));
    let mut compared = Vec::from_iter(pixels.filter(is_smooth).filter_map(apart));
    compared.sort_unstable();
    let (most, place) = compared.iter().nth_back(cracks).expect("some pixel is not on an edge");
    println!(
        "{} of {} pixels lie away from edges, and differ by up to {most} levels",
        compared.len(),
        size.area()
    );
    assert!(2 * compared.len() > size.area(), "most of the picture is edges");
    assert!(*most <= levels, "the driver is {most} levels off at {place:?}");
}
