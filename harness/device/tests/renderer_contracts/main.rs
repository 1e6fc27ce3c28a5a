//! The contracts and `assert_same_picture!`, on a tiny renderer with one bug at a time, for each version of wgpu that is on.

#[cfg(feature = "wgpu30")]
#[allow(clippy::duplicate_mod, reason = "the same tests serve both versions")]
#[path = "."]
mod wgpu30 {
    use viewproof_device::wgpu30::{TestGpu, contracts, wgpu};

    mod same_picture;
    mod tests;
    mod tiles;
}

#[cfg(feature = "wgpu31")]
#[path = "."]
mod wgpu31 {
    use viewproof_device::{TestGpu, contracts, wgpu};

    mod same_picture;
    mod tests;
    mod tiles;
}
