//! Snapshots in memory, made and compared by the code behind `assert_picture_snapshot!`.

use viewproof_device::Picture;
use viewproof_device::snapshot::{Taken, png};

/// Returns the file that would be approved.
pub fn approved(picture: &Picture) -> Vec<u8> {
    Taken::beside(picture, None, String::new()).png.clone()
}

/// Returns the message with which a picture fails against that file.
pub fn failure(approved: &[u8], picture: &Picture) -> Option<String> {
    failure_within(approved, picture, Default::default())
}

pub fn failure_within(
    approved: &[u8],
    picture: &Picture,
    allowance: viewproof_device::Allowance,
) -> Option<String> {
    let taken = Taken::beside(picture, Some(approved.into()), String::new());
    viewproof_device::snapshot::failure(approved, &taken.png, allowance)
}

/// Returns the file that release 0.1 would have approved, less its digests.
pub fn in_8_bits(picture: &Picture) -> Vec<u8> {
    png::encode(picture).expect("it has pixels")
}
