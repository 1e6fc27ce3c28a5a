//! The peak memory of programs on the test device and on each driver, each in a process of its own.

#[path = "peak.rs"]
mod peak;

use std::process::Command;

/// It tells a child process which program to run.
const PROGRAM: &str = "VIEWPROOF_PEAK_OF";
const DRIVERS: &str = "VK_DRIVER_FILES";
/// Enough frames for the capture's window to fill.
pub const FRAMES: usize = 30;

/// Returns whether this process was asked for the peaks, with the word `memory`, and has so done all its work.
///
/// `draw` draws [`FRAMES`] of the program with this name, on the driver if it is told to, and else on the test device.
pub fn print_if_asked(names: &[&str], draw: impl FnOnce(&str, bool)) -> bool {
    if let Ok(name) = std::env::var(PROGRAM) {
        draw(&name, std::env::var_os(DRIVERS).is_some());
        return true;
    }
    if !std::env::args().any(|word| word == "memory") {
        return false;
    }
    let drivers = Vec::from_iter(std::env::var_os(DRIVERS).iter().flat_map(std::env::split_paths));
    for name in names {
        let megabytes = |driver: Option<&std::path::PathBuf>| {
            let mut command = Command::new(std::env::current_exe().expect("it is running"));
            command.env(PROGRAM, name).env_remove(DRIVERS).envs(driver.map(|file| (DRIVERS, file)));
            let [kilobytes, _] = peak::peaks_of(&mut command).expect("the program runs");
            kilobytes as f64 / 1000.0
        };
        let ours = megabytes(None);
        match drivers.iter().map(Some).map(megabytes).reduce(f64::min) {
            Some(theirs) => println!(
                "{name}: {ours:.0} MB, and {theirs:.0} MB on the leanest driver: {:.2}",
                ours / theirs
            ),
            None => println!("{name}: {ours:.0} MB. It is not compared, since {DRIVERS} is not set."),
        }
    }
    true
}
