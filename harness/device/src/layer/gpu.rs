//! What a test holds.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use viewproof_base::{invalid, lock};
use viewproof_reference::Rasterizer;

use super::adapter::{Adapter, Instance, Settings};
use super::buffer::Buffer;
use super::driver::{Judged, Wrapper};
use super::engine::precision::Freedoms;
use super::surface::Surface;
use super::texture::{Texture, TextureView};
use super::wgpu;
use super::wgpu::rwh::{RawWindowHandle, WebWindowHandle};
use crate::capture::{self, Capture, Window};
use crate::judging::Driver;
use crate::machine::Machine;
use crate::simulation::Run;
use crate::unseen::LastHandle;
use crate::{BufferContents, CaptureError, FindingKind, Invalid, Picture, Platform, Report};

const NAME: &str = "Viewproof reference";

/// A graphics card for tests. Its clones are the same card.
///
/// # Panics
///
/// When the last clone is dropped, if the card has a finding or a wrong value that came after the last
/// [`report`](Self::report). The same holds for a device that outlives it.
#[derive(Clone, Debug)]
pub struct TestGpu {
    pub(super) adapter: Adapter,
    _last_handle: Arc<LastHandle>,
}

fn foreign(kind: &str) -> Invalid {
    invalid(format!(
        "the {kind} is not of a test device: its renderer may have made its own `wgpu::Instance`"
    ))
}

impl TestGpu {
    fn with_adapter(adapter: Adapter) -> Self {
        Self { _last_handle: Arc::new(LastHandle(adapter.machine.clone())), adapter }
    }

    /// The reference. It needs no driver, and gives the same bytes on every machine.
    pub fn reference() -> Self {
        Self::tuned(Rasterizer::tuned()[0], None)
    }

    #[doc(hidden)]
    pub fn tuned(rasterizer: Rasterizer, threads: Option<NonZeroUsize>) -> Self {
        let machine = Machine::new(rasterizer, Freedoms::default(), threads);
        Self::with_adapter(Adapter::new(machine, NAME.into(), None, None))
    }

    /// The reference with a platform's limits, features, downlevel flags, surface formats and backend.
    ///
    /// A call that wgpu refuses there is refused here, and an engine takes its paths for that platform. What is
    /// computed is still the reference's, to the byte.
    pub fn on(platform: Platform) -> Self {
        let machine = Machine::new(Rasterizer::tuned()[0], Freedoms::default(), None);
        Self::with_adapter(Adapter::new(machine, NAME.into(), None, Some(platform)))
    }

    /// The reference as it plays another conforming device, which differs where real cards do: in its rounding, its
    /// approximations, its precision and its order of work. One seed gives the same bytes on every machine.
    pub fn conforming(seed: u64) -> Self {
        let freedoms = Freedoms::from_seed(seed);
        let name =
            format!("{} {seed}", if freedoms.is_minimal() { "Minimal device" } else { "Conforming card" });
        Self::with_adapter(Adapter::new(
            Machine::new(Rasterizer::tuned()[0], freedoms, None),
            name,
            None,
            None,
        ))
    }

    /// One of the devices on which the check of portability runs a program again, so that tests can hold it to WebGPU.
    #[doc(hidden)]
    pub fn witness(name: &str) -> Result<Self, Invalid> {
        let Some((_, freedoms)) = Freedoms::witnesses().find(|(known, _)| *known == name) else {
            let names = Vec::from_iter(Freedoms::witnesses().map(|(known, _)| known));
            return Err(invalid(format!("no witness is called `{name}`: there are {}", names.join(", "))));
        };
        let machine = Machine::new(Rasterizer::tuned()[0], freedoms, None);
        Ok(Self::with_adapter(Adapter::new(machine, format!("Witness {name}"), None, None)))
    }

    pub(crate) fn simulated(run: Arc<Run>) -> Self {
        let platform = run.choose_platform();
        Self::with_adapter(Adapter::new(Machine::simulated(run), NAME.into(), None, platform))
    }

    #[cfg(feature = "contracts")]
    pub(crate) fn machine(&self) -> &Machine {
        &self.adapter.machine
    }

    /// A real adapter draws, and each pass and copy is held to the range that its own shaders and state allow.
    ///
    /// A program sees that adapter's name and its results, with the features and limits that the reference has too.
    pub fn judged(adapter: wgpu::Adapter) -> Self {
        Self::judged_through(adapter, |driver| driver)
    }

    /// The same, with something between the verdict and each device's driver.
    #[doc(hidden)]
    pub fn judged_through(
        adapter: wgpu::Adapter,
        wrap: impl Fn(Box<dyn Driver>) -> Box<dyn Driver> + Send + Sync + 'static,
    ) -> Self {
        Self::on_threads(Some(adapter), Box::new(wrap), None)
    }

    pub(super) fn on_threads(
        judged: Option<wgpu::Adapter>,
        wrap: Wrapper,
        threads: Option<NonZeroUsize>,
    ) -> Self {
        let Some(adapter) = judged else { return Self::tuned(Rasterizer::tuned()[0], threads) };
        let (machine, name) =
            (Machine::new(Rasterizer::tuned()[0], Freedoms::default(), threads), adapter.get_info().name);
        *lock(&machine.report) = Report::new(Some(name.clone()));
        Self::with_adapter(Adapter::new(machine, name, Some(Judged::new(adapter, wrap)), None))
    }

    /// The same card, with an adapter that reports this backend in place of `Noop` or a judged adapter's own.
    ///
    /// It is for a program that picks its path by the backend. What the card computes does not change.
    #[must_use]
    pub fn with_backend(mut self, backend: wgpu::Backend) -> Self {
        self.adapter.settings.backend = Some(backend);
        self
    }

    /// The same card, with an instance that has these flags, such as `STRICT_WEBGPU_COMPLIANCE`. It starts with none.
    ///
    /// It is an error if wgpu then hides the adapter, as that flag does with a judged one whose limits are too low.
    pub fn with_instance_flags(mut self, instance_flags: wgpu::InstanceFlags) -> Result<Self, Invalid> {
        let adapter = self.adapter.with(Settings { instance_flags, ..self.adapter.settings });
        self.adapter = adapter
            .map_err(|cause| invalid(format!("wgpu offers no adapter with {instance_flags:?}: {cause}")))?;
        Ok(self)
    }

    /// The same card, with an adapter that lacks these features. A program then takes the path that it has for that.
    #[must_use]
    pub fn without_features(mut self, features: wgpu::Features) -> Self {
        let hidden_features = self.adapter.settings.hidden_features | features;
        let adapter = self.adapter.with(Settings { hidden_features, ..self.adapter.settings });
        self.adapter = adapter.expect("wgpu hides no adapter for its features");
        self
    }

    /// What the judged adapter is held to, once a device has been opened.
    #[doc(hidden)]
    pub fn profile(&self) -> Option<viewproof_reference::verdict::Profile> {
        Some(self.adapter.judged.as_ref()?.card.get()?.profile.clone())
    }

    /// From now on, a judged adapter's values are all held to their ranges, and none is compared with the reference's.
    ///
    /// That is many times slower, and a value is then tight only if its range is narrow. It also finds a lone value that
    /// is one rounding out of range.
    pub fn bound_every_value(&self, is_on: bool) {
        self.adapter.machine.bounds_every_value.store(is_on, Relaxed);
    }

    /// From now on, it also looks for results that WebGPU leaves open. That is off at first, since it takes time.
    pub fn check_portability(&self, is_on: bool) {
        self.adapter.machine.checks_portability.store(is_on, Relaxed);
    }

    /// From now on, 64 invocations may pass this many instructions in their loops before they are taken never to end.
    ///
    /// The default of 2³² is worth about ten seconds. With portability on a step is slower, and counts as 64.
    pub fn limit_steps(&self, steps: u64) {
        self.adapter.machine.window.lock().max_steps = Some(steps);
    }

    /// From now on, a buffer or a texture gets wgpu's out-of-memory error if its device would then hold more bytes than this.
    ///
    /// The default is 8 GiB.
    pub fn limit_memory(&self, bytes: u64) {
        self.adapter.machine.memory_limit.store(bytes, Relaxed);
    }

    /// From now on, this kind is no finding in the passes with this label. Work that cannot be run is still one.
    /// A refused call has no pass, so its label is `""`.
    ///
    /// To allow it on one line of a shader, write `// viewproof: allow(domain)` there.
    pub fn allow(&self, kind: FindingKind, pass: &str) {
        self.adapter.machine.window.lock().allowed.push((kind, pass.into()));
    }

    /// For a program that asks for its own device.
    pub fn adapter(&self) -> wgpu::Adapter {
        wgpu::Adapter::from_custom(self.adapter.clone())
    }

    /// For a program that asks for its own adapter. This is the only one.
    pub fn instance(&self) -> wgpu::Instance {
        wgpu::Instance::from_custom(Instance(self.adapter.clone()))
    }

    /// A device with the adapter's limits and all of its features, but for `MAPPABLE_PRIMARY_BUFFERS`. That one only
    /// turns a mistake into no error, so a program that wants it must ask [the adapter](Self::adapter).
    pub fn open(&self) -> (wgpu::Device, wgpu::Queue) {
        let adapter = self.adapter();
        let required_features = adapter.features() - wgpu::Features::MAPPABLE_PRIMARY_BUFFERS;
        let required_limits = adapter.limits();
        let descriptor = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        pollster::block_on(adapter.request_device(&descriptor))
            .expect("an adapter has its own features and limits")
    }

    /// A texture of this width and height to draw into, with every usage that its format allows.
    pub fn target(
        &self,
        device: &wgpu::Device,
        size: impl Into<[u32; 2]>,
        format: wgpu::TextureFormat,
    ) -> wgpu::Texture {
        let features = device.features() | self.adapter.capabilities.implied_features;
        let usage = format.guaranteed_format_features(features).allowed_usages;
        let usage = usage - wgpu::TextureUsages::TRANSIENT_ATTACHMENT;
        device.create_texture(&Texture::flat("target", size.into(), format, usage))
    }

    /// A surface with no window, of this width and height. Frames of another size are suboptimal.
    pub fn surface(&self, size: impl Into<[u32; 2]>) -> wgpu::Surface<'static> {
        let raw_window_handle = RawWindowHandle::Web(WebWindowHandle::new(1));
        let target = wgpu::SurfaceTargetUnsafe::RawHandle { raw_display_handle: None, raw_window_handle };
        // SAFETY: the instance is ours, and never looks at the handle.
        let surface = unsafe { self.instance().create_surface_unsafe(target) }.expect("it takes any target");
        super::ours(surface.as_custom::<Surface>()).window_size.get_or_init(|| size.into());
        surface
    }

    /// A texture's first mip level and layer, once submitted work is done. It needs no usage.
    ///
    /// The picture keeps the texture's own texels, with all their samples, aspects and 3D slices. `==` and snapshots
    /// compare every bit of those, and [`Picture::texel`] gives their values. Its 8-bit pixels are only for looking at:
    /// normalized formats keep their levels, floats are taken as linear light, integers stop at 0 and 255, and depth and
    /// other single channels are grey.
    ///
    /// It is an error if some work was refused or could not be run, since the picture would lack that.
    pub fn picture(&self, texture: &wgpu::Texture) -> Result<Picture, Invalid> {
        let texture = texture.as_custom::<Texture>().ok_or_else(|| foreign("texture"))?;
        self.adapter.machine.ran_everything()?;
        texture.picture()
    }

    /// The same as [`picture`](Self::picture), for a view's first mip level and layer, and for its aspect and format.
    pub fn picture_of(&self, view: &wgpu::TextureView) -> Result<Picture, Invalid> {
        let view = view.as_custom::<TextureView>().ok_or_else(|| foreign("view"))?;
        self.adapter.machine.ran_everything()?;
        view.picture()
    }

    /// Says whether other conforming devices would give a texture the same [picture](Self::picture), but for what
    /// nobody would see: roundings, and the pixels along an edge.
    ///
    /// The error shows each finding that has reached the picture, with its line. Findings elsewhere do not count. It
    /// is also an error unless [portability](Self::check_portability) has been on since the first pass.
    pub fn holds_on_other_devices(&self, texture: &wgpu::Texture) -> Result<(), Invalid> {
        texture.as_custom::<Texture>().ok_or_else(|| foreign("texture"))?.holds_on_other_devices()
    }

    /// A buffer's bytes, once submitted work is done. It needs no usage.
    ///
    /// It is an error if some work was refused or could not be run, since the buffer would lack that.
    pub fn buffer(&self, buffer: &wgpu::Buffer) -> Result<BufferContents, Invalid> {
        let buffer = buffer.as_custom::<Buffer>().ok_or_else(|| foreign("buffer"))?;
        self.adapter.machine.ran_everything()?;
        buffer.contents()
    }

    /// The last frame that was presented.
    pub fn presented(&self, surface: &wgpu::Surface<'_>) -> Result<Picture, Invalid> {
        let surface = surface.as_custom::<Surface>().ok_or_else(|| foreign("surface"))?;
        self.adapter.machine.ran_everything()?;
        surface.picture()
    }

    /// What it has found in the work of all its devices, which may have been dropped by now.
    pub fn report(&self) -> Report {
        self.adapter.audit();
        self.adapter.machine.report()
    }

    /// The report's `cost` counts from here, so that setting up can be left out. Its peak starts at what is held now.
    pub fn reset_cost(&self) {
        self.adapter.machine.meter.reset();
    }

    /// Saves its latest work as one file, for `viewproof inspect`, `check` and `render`. Its usual extension is `vpcap`.
    ///
    /// That is the last 100 to 200 passes, or fewer if they have over 50,000 draws and dispatches or pass the
    /// [budget](Self::set_capture_budget).
    pub fn save_capture(&self, path: impl AsRef<Path>) -> Result<(), CaptureError> {
        self.capture()?.save(path.as_ref())
    }

    #[doc(hidden)]
    pub fn capture(&self) -> Result<Capture, CaptureError> {
        let moment = self.adapter.machine.now(None);
        moment.ok_or(CaptureError::of("a simulated device keeps no work: replay its trace"))?.capture()
    }

    /// Later captures start here, such as at the frame that matters.
    pub fn restart_capture(&self) {
        self.adapter.machine.window.change(Window::clear);
    }

    /// Sets how many bytes all devices in this process may keep for their captures together. It starts at 256 MiB.
    ///
    /// That counts commands, uploads, earlier contents of memory, and resources that have been dropped or destroyed.
    /// Past it, the device that keeps most forgets its oldest work. With 0, captures have no passes.
    ///
    /// Each version of wgpu has a `TestGpu`, and they share the one budget.
    pub fn set_capture_budget(bytes: u64) {
        capture::set_budget(bytes);
    }
}
