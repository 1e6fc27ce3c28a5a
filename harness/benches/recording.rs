//! Peak memory while three 720p cameras are recorded, at 200 frames and at 2,000.

#[path = "support/peak.rs"]
mod peak;

use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode};

const MOST_GROWTH: f64 = 1.1;

/// The command's own peak, and the sum of its encoders'.
fn record(scene: &Path, flags: &[&str], frames: u32) -> Result<[u64; 2], Box<dyn Error>> {
    let (out, mut command) = (tempfile::tempdir()?, Command::new(env!("CARGO_BIN_EXE_viewproof")));
    command
        .arg("render")
        .arg(scene)
        .args(flags)
        .args(["--frames", &frames.to_string(), "--out"])
        .arg(out.path());
    peak::peaks_of(&mut command)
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
