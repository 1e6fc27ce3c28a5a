//! Explains why two pictures are not the same: in words, on a page, and with a capture of each.
//!
//! `assert_same_picture!` and the contracts both fail through this. `artifact` writes the files.

use std::panic::Location;

use viewproof_base::Picture;

use crate::artifact::{self, Captures, Exhibit, Failure, Kind, Subject};
use crate::blame::{Excerpt, Recording, parting};
use crate::capture::{Capture, CaptureError, Moment};
use crate::machine::{SHARED_POOL, run_on};
use crate::snapshot::difference::Difference;
use crate::snapshot::pair::Pair;

/// The files of both pictures and of their difference, in the failure's folder.
pub(crate) const PICTURES: [&str; 3] = ["first.png", "second.png", "difference.png"];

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
    let subject = Subject::Call(Location::caller());
    artifact::begin(&subject);
    if Difference::is_none_between(left, right) || Difference::is_none_between(right, left) {
        return;
    }
    let sides = [Side::new("the left", left.clone()), Side::new("the right", right.clone())];
    let failure = explain(Failure::new(Kind::Pictures, subject, title()), sides);
    let message = failure.message.clone();
    panic!("{}", failure.leave().after(&message));
}

/// Adds to a failure how its two pictures differ, the pictures themselves and their captures.
pub(crate) fn explain(mut failure: Failure, sides: [Side; 2]) -> Failure {
    let (lines, shader_lines) = compare(&sides);
    failure.message = format!("{}\n{}", failure.message, lines.join("\n"));
    failure.shader_lines = shader_lines;
    let names = sides.each_ref().map(|side| &*side.name);
    let exhibit = Exhibit::of_peers(names, sides.each_ref().map(|side| &side.picture));
    for (file, side) in PICTURES.into_iter().zip(["old", "new", "difference"]) {
        if let Some(png) = exhibit.png_of(side) {
            failure.files.push((file, png.into()));
        }
    }
    failure.exhibit = Some(exhibit);
    failure.captures = Captures::Sides(Box::new(sides.map(|side| (side.name, side.capture))));
    failure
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

/// Says how the pictures differ, and where they part. With that come the lines in which their shaders differ.
fn compare([first, second]: &[Side; 2]) -> (Vec<String>, Vec<Excerpt>) {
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
    let (parting, shader_lines) = parted.unwrap_or_else(|cause| {
        (vec![format!("the pass at which they part is not known: {cause}")], Vec::new())
    });
    lines.extend(parting);
    (lines, shader_lines)
}
