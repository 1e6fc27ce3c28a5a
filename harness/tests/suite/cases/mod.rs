//! Kinds of fault that real engines have had, each as a small scenario on both backends.

mod colors;
mod jitter;
mod order;
mod targets;
mod transfers;
mod world;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    [
        colors::trials(),
        jitter::trials(),
        order::trials(),
        targets::trials(),
        transfers::trials(),
        world::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
