//! Times the frame, verdict, planning, upload and capture paths, and prints each beside its rivals as a ratio.

mod bare;
mod capture;
mod drivers;
mod frame;
#[path = "../support/generated.rs"]
mod generated;
mod planning;
mod ratios;
mod scenes;
mod upload;

fn main() {
    let mut ratios = ratios::Ratios::from_args();
    frame::run(&mut ratios);
    for group in [planning::run, upload::run, capture::run] {
        ratios.in_rounds(group);
    }
    if drivers::adapters().is_empty() {
        println!("The wgpu rows were skipped: there is no adapter.");
    }
    ratios.print();
}
