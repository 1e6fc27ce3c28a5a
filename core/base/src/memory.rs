//! Asks for memory before it is needed, since a failed allocation would abort the process.
//!
//! Each large step works out its need from counts, and calls [`ensure`]. That also asks for a reserve, which
//! covers the small allocations until the next such step.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Invalid, invalid};

const RESERVE_BYTES: u64 = 96 << 20;
/// Asking takes two system calls, which a small frame would notice. So needs are added up, and the reserve covers this much.
const MAX_UNASKED_BYTES: u64 = 16 << 20;

/// What has been granted since the system was last asked.
static UNASKED_BYTES: AtomicU64 = AtomicU64::new(MAX_UNASKED_BYTES);

/// A step needs more memory than the process can get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{step} would need about {} MB more memory, which this process cannot get: allow it more, or {}",
    (bytes.saturating_add(RESERVE_BYTES)).div_ceil(1_000_000), step.remedy()
)]
pub struct Shortage {
    step: Activity,
    bytes: u64,
}

/// What the memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Activity {
    /// Parsing a file, or decoding what it holds.
    #[error("loading it")]
    Loading,
    /// Generating and meshing chunks.
    #[error("loading the world")]
    Streaming,
    /// Rasterizing paths and text.
    #[error("its paths and text")]
    Rasterizing,
    /// Posing models, and listing their draws.
    #[error("planning the frame")]
    Planning,
    /// A frame's images, and the work on them.
    #[error("drawing the frame")]
    Drawing,
    /// The ranges of a pass.
    #[error("judging the frame")]
    Judging,
    /// Copying and encoding finished pictures.
    #[error("keeping the pictures")]
    Saving,
    /// A wgpu program's resources and commands, on the test device.
    #[error("the test device")]
    Executing,
    /// Keeping, storing or replaying a test device's latest work.
    #[error("the capture")]
    Capturing,
}

impl Activity {
    fn remedy(self) -> &'static str {
        match self {
            Self::Loading => "use fewer vertices or smaller textures",
            Self::Streaming => "lower `render_distance`",
            Self::Rasterizing => "use fewer or smaller shapes",
            Self::Planning => "use fewer views, or models with fewer parts, lines or moving vertices",
            Self::Drawing | Self::Judging => "use smaller views, shadow maps and models, or fewer effects",
            Self::Saving => "use fewer or smaller views",
            Self::Executing => "use fewer or smaller buffers and textures, or split a large call",
            Self::Capturing => "capture fewer draws, or smaller buffers and textures",
        }
    }
}

impl Shortage {
    /// Returns the same need, with the name and the remedy of another activity.
    #[must_use]
    pub fn during(self, step: Activity) -> Self {
        Self { step, ..self }
    }
}

impl From<Shortage> for Invalid {
    fn from(shortage: Shortage) -> Self {
        invalid(shortage.to_string())
    }
}

/// Fails unless this many bytes, and the reserve, could be allocated now.
pub fn ensure(step: Activity, bytes: u64) -> Result<(), Shortage> {
    let add = |unasked: u64| unasked.checked_add(bytes).filter(|&sum| sum <= MAX_UNASKED_BYTES);
    if UNASKED_BYTES.fetch_update(Relaxed, Relaxed, add).is_ok() {
        return Ok(());
    }
    let (mut trial, wanted) = (Vec::<u8>::new(), bytes.saturating_add(RESERVE_BYTES));
    let reserved = trial.try_reserve_exact(usize::try_from(wanted).unwrap_or(usize::MAX));
    // The compiler may otherwise drop an allocation that nothing uses.
    std::hint::black_box(&trial);
    UNASKED_BYTES.store(if reserved.is_ok() { 0 } else { MAX_UNASKED_BYTES }, Relaxed);
    reserved.map_err(|_| Shortage { step, bytes })
}

/// A plane of zeros. Its pages cost nothing until they are written.
pub fn zeroed<T: bytemuck::Zeroable>(step: Activity, count: usize) -> Result<Vec<T>, Shortage> {
    bytemuck::try_zeroed_vec(count).map_err(|()| Shortage { step, bytes: (count * size_of::<T>()) as u64 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortage_names_its_step_its_need_and_a_way_on() {
        assert_eq!(ensure(Activity::Drawing, 1 << 20), Ok(()));
        let message = ensure(Activity::Streaming, 1_000_000_000_000_000_000).unwrap_err().to_string();
        assert!(message.starts_with("loading the world would need about 1000000000101 MB"), "{message}");
        assert!(message.ends_with("lower `render_distance`") && ensure(Activity::Loading, u64::MAX).is_err());
    }
}
