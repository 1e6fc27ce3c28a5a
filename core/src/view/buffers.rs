//! A view's intermediate buffers, apart from its output target and from their configuration.
//!
//! ```
//! use viewproof_core::Size;
//! use viewproof_core::buffers::{BufferConfig, RenderBufferError, Descriptor, RenderBuffers};
//!
//! let mut buffers = RenderBuffers::new();
//! let config = BufferConfig::new(Size::new(101, 50)?, 1, 0.5, 1)?;
//! buffers.configure(config);
//! let half = Descriptor::new(config.internal_size());
//! let history = buffers.named("history", half, || "a texture of 50x25");
//! assert!(buffers.input(history, half).is_ok());
//!
//! buffers.configure(BufferConfig::new(Size::new(101, 50)?, 1, 1.0, 1)?);
//! assert_eq!(buffers.input(history, half), Err(RenderBufferError::Stale));
//! assert_eq!(buffers.take_retired(), ["a texture of 50x25"]);
//! # Ok::<(), viewproof_core::Invalid>(())
//! ```

use std::fmt;

use crate::Size;
use crate::fault::{Invalid, invalid, require};
use crate::math::size::SizeExt;

/// What the 3D buffers are made for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BufferConfig {
    size: Size,
    eye_count: u32,
    scale: f64,
    samples: u32,
    internal_size: Size,
}

impl BufferConfig {
    /// `size` is one eye's. The scale is from 0.1 to 2, and there are 1 or 4 samples.
    pub fn new(size: Size, eye_count: u32, scale: f64, samples: u32) -> Result<Self, Invalid> {
        require!((1..=4).contains(&eye_count), "there must be 1 to 4 eyes, not {eye_count}");
        require!((0.1..=2.0).contains(&scale), "the scale must be from 0.1 to 2, not {scale}");
        require!(matches!(samples, 1 | 4), "MSAA takes 1 or 4 samples, not {samples}");
        // A decimal scale such as 0.7 is stored a hair short, which must not cost a pixel.
        let internal_size = size.map(|side| (f64::from(side) * scale + 1e-9) as u32);
        let internal_size =
            internal_size.map_err(|error| invalid(format!("at a scale of {scale}, {error}")))?;
        Ok(Self { size, eye_count, scale, samples, internal_size })
    }

    /// One eye's size before scaling.
    pub fn size(self) -> Size {
        self.size
    }

    /// Size × scale, truncated, and at least 1.
    pub fn internal_size(self) -> Size {
        self.internal_size
    }
}

/// What an intermediate buffer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Descriptor {
    /// Its size.
    pub resolution: Size,
    /// The eye that it serves, from 0.
    pub eye: u32,
    /// Its place among buffers of one name, such as shadow cascades.
    pub layer: u32,
    /// Its mip level.
    pub mip: u32,
    /// Its samples for each pixel.
    pub samples: u32,
}

impl Descriptor {
    /// The first eye's, with one sample.
    pub fn new(resolution: Size) -> Self {
        Self { resolution, eye: 0, layer: 0, mip: 0, samples: 1 }
    }

    /// Holds the buffer of this name to what a pass needs.
    pub fn check(self, name: &'static str, needed: Self) -> Result<(), RenderBufferError> {
        if self == needed { Ok(()) } else { Err(RenderBufferError::Mismatch { name, found: self, needed }) }
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { resolution, eye, layer, mip, samples } = self;
        write!(f, "{resolution} (eye {eye}, layer {layer}, mip {mip}, samples {samples})")
    }
}

/// Why a pass may not use a buffer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RenderBufferError {
    /// The buffer has been retired.
    #[error("the buffer is stale: it has been rebuilt or released")]
    Stale,
    /// The buffer is not what the pass declared.
    #[error("the {name} buffer is {found}, but the pass needs {needed}")]
    Mismatch {
        /// Its name.
        name: &'static str,
        /// What it is.
        found: Descriptor,
        /// What the pass declared.
        needed: Descriptor,
    },
}

/// Names one buffer until that is retired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferHandle(u64);

#[derive(Debug)]
struct NamedBuffer<T> {
    handle: BufferHandle,
    name: &'static str,
    descriptor: Descriptor,
    resource: T,
    used: bool,
}

/// One view's buffers by name, each made when a pass first asks for it.
#[derive(Debug)]
pub struct RenderBuffers<T> {
    config: Option<BufferConfig>,
    entries: Vec<NamedBuffer<T>>,
    retired: Vec<T>,
    last_handle: u64,
}

impl<T> Default for RenderBuffers<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> RenderBuffers<T> {
    /// No buffers, and no configuration.
    pub fn new() -> Self {
        Self { config: None, entries: Vec::new(), retired: Vec::new(), last_handle: 0 }
    }

    /// Returns whether it took the place of another configuration. Every buffer is then retired, history too.
    pub fn configure(&mut self, config: BufferConfig) -> bool {
        let rebuilds = self.config.replace(config).is_some_and(|old| old != config);
        self.retire(|_| rebuilds);
        rebuilds
    }

    /// The buffer of this name, eye, layer and mip. One of another resolution or sample count is retired first.
    pub fn named(
        &mut self,
        name: &'static str,
        descriptor: Descriptor,
        create: impl FnOnce() -> T,
    ) -> BufferHandle {
        let place = |name, Descriptor { eye, layer, mip, .. }| (name, eye, layer, mip);
        let in_its_place =
            |entry: &NamedBuffer<T>| place(entry.name, entry.descriptor) == place(name, descriptor);
        self.retire(|entry| in_its_place(entry) && entry.descriptor != descriptor);
        if let Some(entry) = self.entries.iter_mut().find(|entry| in_its_place(entry)) {
            entry.used = true;
            return entry.handle;
        }
        self.last_handle += 1;
        let handle = BufferHandle(self.last_handle);
        self.entries.push(NamedBuffer { handle, name, descriptor, resource: create(), used: true });
        handle
    }

    /// The buffer, if it is what the pass needs.
    pub fn input(&self, handle: BufferHandle, needed: Descriptor) -> Result<&T, RenderBufferError> {
        let entry =
            self.entries.iter().find(|entry| entry.handle == handle).ok_or(RenderBufferError::Stale)?;
        entry.descriptor.check(entry.name, needed).map(|()| &entry.resource)
    }

    /// Retires each buffer that no pass has named since the last call.
    pub fn end_frame(&mut self) {
        self.retire(|entry| !entry.used);
        self.entries.iter_mut().for_each(|entry| entry.used = false);
    }

    /// Retires everything, and forgets the configuration.
    pub fn clear(&mut self) {
        self.config = None;
        self.retire(|_| true);
    }

    /// The retired resources, for the caller to release.
    pub fn take_retired(&mut self) -> Vec<T> {
        std::mem::take(&mut self.retired)
    }

    fn retire(&mut self, due: impl Fn(&NamedBuffer<T>) -> bool) {
        self.retired.extend(self.entries.extract_if(.., |entry| due(entry)).map(|entry| entry.resource));
    }
}
