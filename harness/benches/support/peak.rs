//! Peak memory of a command. It reads `/proc`, so it needs Linux.

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::Duration;

fn peak_kilobytes(process: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// Runs the command. Returns its own peak in kilobytes, and the sum of its children's.
pub fn peaks_of(command: &mut Command) -> Result<[u64; 2], Box<dyn Error>> {
    let (mut child, mut peaks) = (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?, [0; 2]);
    loop {
        if let Some(status) = child.try_wait()? {
            return if status.success() {
                Ok(peaks)
            } else {
                Err(format!("{command:?} ended with {status}").into())
            };
        }
        let threads = std::fs::read_dir(format!("/proc/{}/task", child.id()))?.flatten();
        let children: String =
            threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
        peaks[0] = peaks[0].max(peak_kilobytes(&child.id().to_string()).unwrap_or(0));
        peaks[1] = peaks[1].max(children.split_whitespace().filter_map(peak_kilobytes).sum());
        std::thread::sleep(Duration::from_millis(10));
    }
}
