//! Pictures as insta snapshots, in a user's tests.

pub mod apng;
mod assertion;
pub mod difference;
pub mod frames;
pub mod names;
pub mod pair;
pub mod png;
mod taken;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use insta::internals::SnapshotContents;
use viewproof_base::counted;

use self::assertion::Comparison;
use self::difference::Difference;
use self::pair::Pair;
use self::png::LfsPointer;
pub use self::taken::Taken;

/// Asserts that a [`Picture`](crate::Picture) has the texels of the snapshot with this name.
///
/// The comparison is exact, unless an [`Allowance`](crate::Allowance) follows the picture. A failure says how many
/// pixels differ, by how much and where. It is insta's binary snapshot, so insta's settings and tools all apply.
///
/// If the picture is from a `TestGpu`, a failure also names the first pass that changed, and leaves a capture. Any
/// failure leaves the new picture and a page in `viewproof-out`.
#[macro_export]
macro_rules! assert_picture_snapshot {
    ($name:expr, $picture:expr $(,)?) => {
        $crate::assert_picture_snapshot!($name, $picture, $crate::Allowance::NONE)
    };
    ($name:expr, $picture:expr, $allowance:expr $(,)?) => {
        $crate::assert_taken_snapshot!($name, new(&$picture), $allowance, stringify!($picture))
    };
}

/// Hands insta what a constructor of [`Taken`] makes. It is a macro since insta must see the test's own file and module.
#[macro_export]
#[doc(hidden)]
macro_rules! assert_taken_snapshot {
    ($name:expr, $take:ident($subject:expr), $allowance:expr, $expression:expr) => {{
        let test_file = $crate::insta::_get_workspace_root!().join(file!());
        let name = $crate::snapshot::names::insta_name(&format!("{}", $name), module_path!(), &test_file);
        let taken = $crate::snapshot::Taken::$take($subject, &name, module_path!(), &test_file);
        let taken = taken.asserted(&name, module_path!(), &test_file, $expression);
        let mut settings = $crate::insta::Settings::clone_current();
        settings.set_comparator(taken.comparator($allowance));
        settings.bind(|| $crate::insta::assert_binary_snapshot!(&name, taken.png.clone(), $expression));
    }};
}

/// As a picture's source, it says why the picture is known to be wrong. Such a picture can be no snapshot.
#[derive(Clone, Debug)]
pub struct KnownFlaws(pub Arc<str>);

/// How far a picture may be from its snapshot. The reference needs none, but real drivers differ from each other.
///
/// ```
/// // Each channel may be off by 2 levels, and 10 pixels by any amount.
/// let allowance = viewproof_device::Allowance::NONE.with_levels(2).with_outliers(10);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allowance {
    levels: u8,
    outliers: usize,
}

impl Allowance {
    /// Every pixel must be the same.
    pub const NONE: Self = Self { levels: 0, outliers: 0 };

    /// Each channel of each pixel may be off by this many levels, of 255.
    ///
    /// For a float colour a level is a step of sRGB's curve, which goes on past 1. For an integer it is 1.
    #[must_use]
    pub const fn with_levels(self, levels: u8) -> Self {
        Self { levels, ..self }
    }

    /// This many pixels may be off by more.
    #[must_use]
    pub const fn with_outliers(self, outliers: usize) -> Self {
        Self { outliers, ..self }
    }
}

/// Compares PNG snapshots as decoded pixels, so that another encoder changes nothing.
#[derive(Clone, Debug)]
pub struct Within {
    allowance: Allowance,
    comparison: Arc<Comparison>,
}

/// Says how a new snapshot's file differs from the approved one and why, unless it passes.
pub fn failure(approved: &[u8], new: &[u8], allowance: Allowance) -> Option<String> {
    if apng::is_sequence(new) {
        return frames::failure(approved, new);
    }
    let (old_picture, new_picture) = match (png::decode(approved), png::decode(new)) {
        (Ok(old), Ok(new)) => (old, new),
        (Err(cause), _) => return Some(format!("the approved snapshot cannot be read: {cause}")),
        (_, Err(cause)) => return Some(format!("the new picture cannot be read: {cause}")),
    };
    let difference = Difference::between(&old_picture, &new_picture, allowance.levels);
    let mut lines = vec![match difference.pixels {
        _ if !difference.is_comparable() => difference.to_string(),
        pixels if pixels <= allowance.outliers => return None,
        _ if allowance == Allowance::NONE => difference.to_string(),
        _ => format!(
            "{difference}; those are off by more than {}, which the test allows for {}",
            counted(allowance.levels.into(), "level"),
            counted(allowance.outliers, "pixel")
        ),
    }];
    let pair = Pair::new(&old_picture, &new_picture);
    if let Some(new_passes) = png::digests_in(new).filter(|_| !pair.only_lacks_texels()) {
        lines.extend(pair.most_changed());
        lines.push(match png::digests_in(approved) {
            Some(old_passes) => new_passes.cause_since(&old_passes).words,
            None => "the cause is not known, since the approved snapshot has no digests of its passes".into(),
        });
    }
    Some(lines.join("\n"))
}

impl insta::Comparator for Within {
    fn matches(&self, approved: &insta::Snapshot, new: &insta::Snapshot) -> bool {
        self.comparison.is_made.store(true, Relaxed);
        let name = names::with_dots(new.snapshot_name().unwrap_or_default());
        let (SnapshotContents::Binary(Some(approved)), SnapshotContents::Binary(Some(new))) =
            (approved.contents(), new.contents())
        else {
            return false;
        };
        // Before insta can leave a picture to be accepted over one that nobody has compared it with.
        if let Err(cause) = LfsPointer::refuse(approved) {
            let words = || format!("the approved snapshot {name:?} cannot be compared: {cause}");
            panic!("{}", self.comparison.fault.get_or_init(words));
        }
        // A picture that is as it was has been given the approved file's own bytes.
        if approved == new {
            return true;
        }
        let Some(failure) = failure(approved, new, self.allowance) else { return true };
        eprintln!("{}", self.comparison.fault.get_or_init(|| format!("snapshot {name:?}: {failure}")));
        false
    }

    fn dyn_clone(&self) -> Box<dyn insta::Comparator> {
        Box::new(self.clone())
    }
}
