//! Explains why two pictures are not the same: in words, on a page, and with a capture of each.
//!
//! `assert_same_picture!` and the contracts both fail through this. `page.rs` writes the files.

mod page;

use std::panic::Location;
use std::path::{Path, PathBuf};

use viewproof_base::Picture;

pub(crate) use self::page::Page;
use crate::blame::{Recording, parting};
use crate::capture::{self, Capture, CaptureError, Moment};
use crate::machine::{SHARED_POOL, run_on};
use crate::snapshot::difference::Difference;
use crate::snapshot::pair::Pair;

/// Asserts that two [`Picture`](crate::Picture)s have the same texels, to the bit. A message may follow, as for `assert_eq!`.
///
/// A failure says which pixels differ. If both pictures are from a `TestGpu`, it also names the pass at which they part,
/// and the shader, state or bytes that differ there. It leaves a page and a capture of each in `viewproof-out`.
///
/// ```
/// # let gpu = viewproof_device::TestGpu::reference();
/// # let (device, _queue) = gpu.open();
/// # let [edited, fresh] = [(); 2].map(|()| gpu.target(&device, [2, 2], viewproof_device::wgpu::TextureFormat::R8Unorm));
/// viewproof_device::assert_same_picture!(gpu.picture(&edited)?, gpu.picture(&fresh)?);
/// # Ok::<(), viewproof_device::Invalid>(())
/// ```
#[macro_export]
macro_rules! assert_same_picture {
    ($left:expr, $right:expr $(,)?) => {
        $crate::assert_same_picture!($left, $right, "`{}` and `{}` differ", stringify!($left), stringify!($right))
    };
    ($left:expr, $right:expr, $($message:tt)+) => {
        match (&$left, &$right) {
            (left, right) => $crate::explanation::assert_same(left, right, || format!($($message)+)),
        }
    };
}

/// The body of [`assert_same_picture!`].
#[track_caller]
pub fn assert_same(left: &Picture, right: &Picture, title: impl FnOnce() -> String) {
    if Difference::is_none_between(left, right) || Difference::is_none_between(right, left) {
        return;
    }
    let sides = [Side::new("the left", left.clone()), Side::new("the right", right.clone())];
    let page = Page { title: title(), lines: Vec::new(), sides: Some(sides) };
    panic!("{}", page.leave(&folder_of_test(Location::caller())).message);
}

/// Returns the folder for a failure of the running test, which is named after its program and its thread.
pub(crate) fn folder_of_test(caller: &Location<'_>) -> PathBuf {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let program = stem(&std::env::current_exe().unwrap_or_default());
    // Cargo ends the name of a test's program with a hash.
    let program = program.rsplit_once('-').map_or(&*program, |(name, _)| name);
    let name = match std::thread::current().name() {
        Some(test) if test != "main" => format!("{program}::{test}"),
        // A test that has no thread of its own is told from the others by its place.
        _ => format!("{program}::{}-{}", stem(Path::new(caller.file())), caller.line()),
    };
    Path::new(capture::FOLDER).join(capture::file_name(&name)).with_extension("failure")
}

/// One of the two pictures.
pub(crate) struct Side {
    /// As a message names it, such as "the fresh renderer".
    name: String,
    picture: Picture,
    /// There is none if no test device kept the work behind the picture.
    capture: Option<Result<Capture, CaptureError>>,
}

impl Side {
    pub fn new(name: impl Into<String>, picture: Picture) -> Self {
        let capture = picture.source::<Moment>().map(Moment::capture);
        Self { name: name.into(), picture, capture }
    }

    fn recording(&self) -> Option<Recording<'_>> {
        let capture = self.capture.as_ref()?.as_ref().ok()?;
        Some(Recording { name: &self.name, capture, moment: self.picture.source()? })
    }
}

/// Says how the pictures differ, and where they part.
fn compare([first, second]: &[Side; 2]) -> Vec<String> {
    let difference = Difference::between(&first.picture, &second.picture, 0);
    let mut lines = vec![difference.between_peers([&first.name, &second.name])];
    if let Some((pixel, [a, b])) = Pair::new(&first.picture, &second.picture).furthest_apart() {
        lines.push(format!("{pixel} differs most: {a} for {}, and {b} for {}", first.name, second.name));
    }
    let parted = match [first, second].map(Side::recording) {
        [Some(first), Some(second)] => run_on(&SHARED_POOL, || parting([first, second])),
        [None, _] => Err(CaptureError(format!("{} has no capture", first.name))),
        [_, None] => Err(CaptureError(format!("{} has no capture", second.name))),
    };
    match parted {
        Ok(parting) => lines.extend(parting),
        Err(cause) => lines.push(format!("the pass at which they part is not known: {cause}")),
    }
    lines
}
