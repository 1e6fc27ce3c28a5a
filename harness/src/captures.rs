//! Captures as the command's input.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use viewproof_core::output::Picture;
use viewproof_device::capture::{Capture, EXTENSION, Step};
use viewproof_device::{TestGpu, read_capture};
use viewproof_gpu::{Gpu, OpenError, wgpu};
use viewproof_reference::private::command::{Command, Memory, Output};
use viewproof_reference::private::debug::Image;
use viewproof_reference::private::resource::TextureView;
use viewproof_scene::{InputKind, Scene};

use crate::{Error, Run};

/// By its extension or, if that is none of ours, by how it starts.
pub fn is_capture(path: &Path) -> bool {
    has_the_extension(path) || InputKind::of(path).is_none() && Capture::is_at(path)
}

pub(crate) fn has_the_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
}

/// Reads and validates one.
pub fn open(path: &Path) -> Result<Capture, Error> {
    let file = File::open(path).map_err(|cause| Error::in_input(path, cause))?;
    read_capture(BufReader::new(file)).map_err(|cause| Error::in_input(path, cause))
}

/// What the wgpu backend does for one frame of a scene.
pub fn of_frame(scene: &Scene, frame: u32) -> Result<Capture, Error> {
    if !(1..=scene.frames()).contains(&frame) {
        return Err(Error::Input(format!(
            "there is no frame {frame}: the scene has frames 1 to {}",
            scene.frames()
        )));
    }
    let gpu = TestGpu::reference();
    let mut backend = Gpu::on_adapter(&gpu.adapter())?;
    let mut run = Run::new(scene);
    for _ in 0..frame {
        gpu.restart_capture();
        run.next_frame(&mut backend)?;
    }
    Ok(gpu.capture()?)
}

/// The adapter that the command would draw on.
pub fn adapter() -> Result<wgpu::Adapter, OpenError> {
    adapter_like(&Gpu::open()?.device().adapter_info()).ok_or(OpenError::NoAdapter)
}

pub(crate) fn adapter_like(info: &wgpu::AdapterInfo) -> Option<wgpu::Adapter> {
    viewproof_gpu::adapters().into_iter().find(|adapter| adapter.get_info() == *info)
}

/// What its colour textures hold once it has run, each with its label. The one that a snapshot was taken of is `picture`.
pub fn pictures(capture: &Capture, gpu: &TestGpu) -> Result<Vec<(String, Picture)>, Error> {
    let work = gpu.replay(capture, |_| true)?;
    if let Some(error) = gpu.report().findings.iter().find(|finding| finding.is_work_not_run()) {
        return Err(Error::Input(error.to_string()));
    }
    let mut textures = Vec::from_iter(work.picture.map(|texture| ("picture".to_owned(), texture)));
    for output in work.steps.iter().filter_map(Step::as_pass).flat_map(Command::outputs) {
        let Output::Texels(texels) = &output else { continue };
        let is_listed =
            textures.iter().any(|(_, listed)| Memory::Texture(listed).address() == output.memory().address());
        if !is_listed && Image::is_picture(&texels.texture.shape) {
            textures.push((texels.texture.shape.label.clone(), texels.texture.clone()));
        }
    }
    let picture = |(label, texture)| Ok((label, TextureView::new(texture, Default::default())?.picture()?));
    textures.into_iter().map(picture).collect()
}
