//! The inspector's everyday jobs, on one capture and on two.
//!
//! `plaza.rs` captures the GPU-driven renderer, and `workshop.rs` a small program that has what the renderer lacks.

mod answers;
mod oracles;
mod page;
mod plaza;
mod workshop;

pub use self::plaza::run_as_users_test;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    [answers::trials(), oracles::trials(), page::trials()].into_iter().flatten().collect()
}
