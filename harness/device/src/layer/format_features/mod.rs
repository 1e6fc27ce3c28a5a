//! What `TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES` adds to the formats: more sample counts, and read-write storage.
//!
//! wgpu's `noop` backend has no format features of its own, so a twin is never given that feature. In place of each thing
//! that the feature adds, the twin is told of the nearest thing that WebGPU guarantees.

pub(super) mod read_write;
pub(super) mod sample_counts;

use super::wgpu::{self, TextureFormatFeatureFlags as Flags};

pub(super) const FEATURE: wgpu::Features = wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;

/// Returns a format's flags on an adapter that has the feature.
pub(super) fn with_added(format: wgpu::TextureFormat, guaranteed: Flags) -> Flags {
    let mut flags = guaranteed;
    if guaranteed.contains(Flags::MULTISAMPLE_X4) {
        flags |= Flags::MULTISAMPLE_X2 | Flags::MULTISAMPLE_X8;
    }
    if read_write::is_added_to(format) {
        flags |= Flags::STORAGE_READ_WRITE;
    }
    flags
}

/// The format features that one device may use.
#[derive(Debug)]
pub(super) enum FormatFeatures {
    Guaranteed,
    /// With the adapter that is judged, if there is one, since that may lack some.
    Added(Option<wgpu::Adapter>),
}

impl FormatFeatures {
    pub fn feature(&self) -> wgpu::Features {
        match self {
            Self::Guaranteed => wgpu::Features::empty(),
            Self::Added(_) => FEATURE,
        }
    }

    /// Says whether the device has something that the feature adds to a format.
    ///
    /// What the device lacks goes to the twin as it is, and the twin then gives wgpu's own error.
    fn offers(&self, format: wgpu::TextureFormat, is_among: impl Fn(Flags) -> bool) -> bool {
        match self {
            Self::Guaranteed => false,
            Self::Added(None) => true,
            Self::Added(Some(judged)) => is_among(judged.get_texture_format_features(format).flags),
        }
    }
}
