//! A build script. It copies the renderer, and plants every bug of `bugs.rs` in the copy, each behind a switch.
//!
//! So the renderer itself has no switches, and all the bugs take one compilation.

#[expect(dead_code, reason = "the test reads the other fields")]
mod bugs;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

const RENDERER: &str = "gpu_driven/renderer";

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()))?;
        } else {
            fs::write(to.join(entry.file_name()), fs::read(entry.path())?)?;
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={RENDERER}");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let copy = out.join("renderer");
    copy_folder(Path::new(RENDERER), &copy)?;
    // The copy is not written to be read, and the tests of the original use the rest of it.
    let mut root =
        format!("#[allow(dead_code, clippy::all)] #[path = {:?}] mod renderer;\n", copy.join("mod.rs"));
    for (number, bug) in bugs::BUGS.iter().enumerate() {
        for [file, right, wrong] in bug.patches {
            let source = fs::read_to_string(copy.join(file))?;
            // Only the test of the bugs fails to build, and not every example.
            if source.matches(right).count() != 1 {
                let message = format!("to plant \"{}\", {file} must have `{right}` just once", bug.name);
                root += &format!("compile_error!({message:?});\n");
            }
            let wrong = wrong.replace("PLANTED", &format!("crate::is_planted({number})"));
            fs::write(copy.join(file), source.replace(right, &wrong))?;
        }
    }
    Ok(fs::write(out.join("planted.rs"), root)?)
}
