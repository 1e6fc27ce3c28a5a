//! An upload path and a capture path, on plain wgpu.

const INSTANCE_BYTES: usize = 64;

pub struct Instances {
    bytes: Vec<u8>,
    on_device: wgpu::Buffer,
    readback: wgpu::Buffer,
}

impl Instances {
    pub fn new(device: &wgpu::Device, count: usize) -> Self {
        let bytes = vec![0; count * INSTANCE_BYTES];
        let buffer = |usage| {
            let (size, usage) = (bytes.len() as u64, usage | wgpu::BufferUsages::COPY_DST);
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        Self {
            on_device: buffer(wgpu::BufferUsages::COPY_SRC),
            readback: buffer(wgpu::BufferUsages::MAP_READ),
            bytes,
        }
    }

    /// Moves every hundredth instance, uploads only those, and reads all back.
    pub fn frame(&mut self, device: &wgpu::Device, queue: &wgpu::Queue) -> Vec<u8> {
        for (index, instance) in self.bytes.chunks_mut(INSTANCE_BYTES).enumerate().step_by(100) {
            instance[0] = instance[0].wrapping_add(1);
            queue.write_buffer(&self.on_device, (index * INSTANCE_BYTES) as u64, instance);
        }
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.on_device, 0, &self.readback, 0, None);
        queue.submit([encoder.finish()]);
        self.readback.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("it maps"));
        device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
        let captured = self.readback.get_mapped_range(..).expect("it is mapped").to_vec();
        self.readback.unmap();
        captured
    }
}
