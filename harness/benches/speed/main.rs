//! Times the frame, verdict, upload and capture paths, and prints each beside its rivals as a ratio.

mod capture;
mod frame;
mod ratios;
mod upload;

use viewproof::Gpu;

fn main() {
    match Gpu::open() {
        Ok(gpu) => println!("wgpu runs on {}", gpu.device().adapter_info().name),
        Err(error) => println!("the wgpu rows are skipped: {error}"),
    }
    let mut ratios = ratios::Ratios::from_args();
    frame::run(&mut ratios);
    upload::run(&mut ratios);
    capture::run(&mut ratios);
    ratios.print();
}
