//! Pictures as insta snapshots, in a user's tests.

use insta::internals::SnapshotContents;

use crate::files;

/// Asserts that a [`Picture`](crate::output::Picture) has the pixels of the snapshot with this name.
///
/// It is insta's binary snapshot with a comparator, so insta's settings and tools all apply.
#[macro_export]
macro_rules! assert_picture_snapshot {
    ($name:expr, $picture:expr $(,)?) => {{
        let png = $crate::files::small_png(&$picture).expect("a snapshot needs a picture with pixels");
        let mut settings = $crate::insta::Settings::clone_current();
        settings.set_comparator(Box::new($crate::SamePixels));
        settings.bind(|| {
            $crate::insta::assert_binary_snapshot!(&format!("{}.png", $name), png, stringify!($picture))
        });
    }};
}

/// Compares PNG snapshots as decoded pixels, so that another encoder changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct SamePixels;

impl insta::Comparator for SamePixels {
    fn matches(&self, approved: &insta::Snapshot, new: &insta::Snapshot) -> bool {
        let [approved, new] = [approved, new].map(|snapshot| match snapshot.contents() {
            SnapshotContents::Binary(Some(bytes)) => files::decode(bytes).ok(),
            _ => None,
        });
        approved.is_some() && approved == new
    }

    fn dyn_clone(&self) -> Box<dyn insta::Comparator> {
        Box::new(*self)
    }
}
