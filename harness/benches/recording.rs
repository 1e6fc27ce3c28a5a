//! Peak memory while three 720p cameras are recorded, at 200 frames and at 2,000. It reads `/proc`, so it needs Linux.

use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

const MOST_GROWTH: f64 = 1.1;

fn peak_kilobytes(process: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// The command's own peak, and the sum of its encoders'.
fn record(scene: &Path, flags: &[&str], frames: u32) -> Result<[u64; 2], Box<dyn Error>> {
    let (out, mut command) = (tempfile::tempdir()?, Command::new(env!("CARGO_BIN_EXE_viewproof")));
    command
        .arg("render")
        .arg(scene)
        .args(flags)
        .args(["--frames", &frames.to_string(), "--out"])
        .arg(out.path());
    let (mut child, mut peaks) = (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?, [0; 2]);
    loop {
        if let Some(status) = child.try_wait()? {
            return if status.success() {
                Ok(peaks)
            } else {
                Err(format!("render ended with {status}").into())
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

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (folder, model) =
        (tempfile::tempdir()?, Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/assets/tentacle.glb"));
    let views = [("a", -3), ("b", 0), ("c", 3)].map(|(name, x)| {
        format!(
            "[[view]]\nname = '{name}'\nsize = [1280, 720]\nposition = [{x}, 1, 4]\nlook_at = [0, 1, 0]\n"
        )
    });
    let scene = folder.path().join("scene.toml");
    std::fs::write(&scene, format!("[[model]]\npath = {model:?}\nanimation = 0\n{}", views.concat()))?;
    let mut is_met = true;
    for (name, flags) in [("PNG", &[][..]), ("video", &["--video"])] {
        let (short, long) = (record(&scene, flags, 200)?, record(&scene, flags, 2000)?);
        for ((part, short), long) in
            ["viewproof", "ffmpeg"].into_iter().zip(short).zip(long).filter(|(_, long)| *long > 0)
        {
            let growth = long as f64 / short as f64;
            println!(
                "{name}, {part}: {} MB at 200 frames and {} MB at 2,000, or {growth:.3} times",
                short / 1000,
                long / 1000
            );
            is_met &= growth <= MOST_GROWTH;
        }
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
