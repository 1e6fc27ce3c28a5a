//! Viewproof's own `Engine`, on its wgpu backend, under the contracts that any user's renderer can have.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use viewproof::backend::{BackendError, Reopening};
use viewproof::camera::Camera;
use viewproof::engine::{Engine, EngineError, Mount, Subscription, ViewId, ViewSettings};
use viewproof::model::{Layer, Material, Mesh, Model as Shape};
use viewproof::output::{Readout, SubscriberId, WhenFull};
use viewproof::plan::ImageId;
use viewproof::{Gpu, Pose, Size};
use viewproof_device::contracts::{ContractFailure, Contracts, Delivery, Model};
use viewproof_device::{Fault, Picture, TestGpu};

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// The backend keeps a view's layers for this many frames after their last use.
const FRAMES_TO_FORGET: u32 = 9;
const PLAIN_LENS: Lens = Lens { width: 16, x: 0, msaa: 1, has_taa: false };

#[derive(Clone, Copy, Debug)]
struct Placed {
    /// A fan of this many triangles.
    blades: u8,
    layer: Layer,
    x: i8,
    is_visible: bool,
}

#[derive(Clone, Copy, Debug)]
struct Lens {
    width: u32,
    x: i8,
    msaa: u32,
    has_taa: bool,
}

#[derive(Clone, Debug)]
struct State {
    mounts: BTreeMap<u8, Placed>,
    views: BTreeMap<u8, Lens>,
    /// A view, and one of its subscribers.
    subscriptions: BTreeSet<(u8, u8)>,
}

#[derive(Clone, Debug)]
enum Op {
    /// It replaces any mount under its key.
    Mount(u8, Placed),
    Unmount(u8),
    Move(u8, i8),
    Show(u8, bool),
    /// It opens the view, or changes it.
    View(u8, Lens),
    Close(u8),
    Subscribe(u8, u8),
    Unsubscribe(u8, u8),
}

fn operations(_: &State) -> impl Strategy<Value = Op> + use<> {
    let layer = prop::sample::select(&[Layer::Diffuse, Layer::Alpha, Layer::Fluid][..]);
    let placed = (1..40u8, layer, -3..3i8).prop_map(|(blades, layer, x)| Placed {
        blades,
        layer,
        x,
        is_visible: true,
    });
    let lens = (12..15u32, -3..3i8, prop_oneof![Just(1), Just(4)], any::<bool>())
        .prop_map(|(width, x, msaa, has_taa)| Lens { width, x, msaa, has_taa });
    prop_oneof![
        3 => (0..4u8, placed).prop_map(|(key, placed)| Op::Mount(key, placed)),
        1 => (0..4u8).prop_map(Op::Unmount),
        2 => (0..4u8, -3..3i8).prop_map(|(key, x)| Op::Move(key, x)),
        1 => (0..4u8, any::<bool>()).prop_map(|(key, is_visible)| Op::Show(key, is_visible)),
        2 => (0..3u8, lens).prop_map(|(view, lens)| Op::View(view, lens)),
        1 => (0..3u8).prop_map(Op::Close),
        3 => (0..2u8, 0..2u8).prop_map(|(view, by)| Op::Subscribe(view, by)),
        2 => (0..2u8, 0..2u8).prop_map(|(view, by)| Op::Unsubscribe(view, by)),
    ]
}

impl State {
    fn first() -> Self {
        let placed = Placed { blades: 5, layer: Layer::Diffuse, x: 0, is_visible: true };
        Self { mounts: [(0, placed)].into(), views: [(0, PLAIN_LENS)].into(), subscriptions: [(0, 0)].into() }
    }

    fn allows(&self, op: &Op) -> bool {
        match op {
            Op::Mount(..) | Op::View(..) => true,
            Op::Unmount(key) | Op::Move(key, _) | Op::Show(key, _) => self.mounts.contains_key(key),
            Op::Close(view) => self.views.contains_key(view),
            &Op::Subscribe(view, by) => {
                self.views.contains_key(&view) && !self.subscriptions.contains(&(view, by))
            }
            &Op::Unsubscribe(view, by) => self.subscriptions.contains(&(view, by)),
        }
    }

    fn apply(&mut self, op: &Op) {
        match *op {
            Op::Mount(key, placed) => _ = self.mounts.insert(key, placed),
            Op::Unmount(key) => _ = self.mounts.remove(&key),
            Op::Move(key, x) => _ = self.mounts.entry(key).and_modify(|placed| placed.x = x),
            Op::Show(key, on) => _ = self.mounts.entry(key).and_modify(|placed| placed.is_visible = on),
            Op::View(view, lens) => _ = self.views.insert(view, lens),
            Op::Close(view) => _ = self.views.remove(&view),
            Op::Subscribe(view, by) => _ = self.subscriptions.insert((view, by)),
            Op::Unsubscribe(view, by) => _ = self.subscriptions.remove(&(view, by)),
        }
        self.subscriptions.retain(|(view, _)| self.views.contains_key(view));
    }

    /// Returns the operations that lead here from nothing.
    fn construction(&self) -> Vec<Op> {
        let mounts = self.mounts.iter().map(|(&key, &placed)| Op::Mount(key, placed));
        let views = self.views.iter().map(|(&view, &lens)| Op::View(view, lens));
        mounts
            .chain(views)
            .chain(self.subscriptions.iter().map(|&(view, by)| Op::Subscribe(view, by)))
            .collect()
    }

    /// Takes away the subscribers and the mounts, and leaves one view. That gets a new size, since the backend pools a
    /// view's layers by their size.
    fn undoing(&self) -> Vec<Op> {
        let leave = self.subscriptions.iter().map(|&(view, by)| Op::Unsubscribe(view, by));
        let views = self.views.keys().copied().filter(|view| *view > 0).map(Op::Close);
        let views = views.chain([Op::View(0, Lens { width: 20, ..PLAIN_LENS })]);
        leave.chain(self.mounts.keys().copied().map(Op::Unmount)).chain(views).collect()
    }

    fn with_only(&self, view: u8) -> Self {
        let mut alone = self.clone();
        for &other in self.views.keys().filter(|other| **other != view) {
            alone.apply(&Op::Close(other));
        }
        alone
    }
}

/// Each key has its own depth, so that no picture depends on the order of mounts.
fn pose_of(key: u8, x: i8) -> Pose {
    Pose::at([x.into(), 0.0, -0.3 * f64::from(key)])
}

fn fan(key: u8, Placed { blades, layer, .. }: Placed) -> Result<Shape, viewproof::Invalid> {
    let rim = |step: u8| {
        let (sin, cos) = libm::sincosf(3.0 * f32::from(step) / f32::from(2 * blades));
        [2.0 * cos, 2.0 * sin - 1.0, 0.0]
    };
    let corners = (0..blades).flat_map(|blade| [[0.0, -1.0, 0.0], rim(2 * blade), rim(2 * blade + 1)]);
    let alpha = if layer == Layer::Diffuse { 1.0 } else { 0.6 };
    let material = Material::colored([0.3 * f32::from(key), 0.8, 0.2, alpha]).in_layer(layer);
    Shape::from_mesh(Mesh::builder(Vec::from_iter(corners)).build()?, material)
}

/// What the engine's callbacks have been given.
#[derive(Default)]
struct Inbox {
    images: Vec<(u8, ImageId)>,
    /// With the engine's own number for the frame.
    pixels: Vec<((u8, u8), u64, Picture)>,
}

struct Host {
    engine: Engine,
    backend: Reopening<Gpu>,
    views: BTreeMap<u8, ViewId>,
    subscribers: BTreeMap<(u8, u8), SubscriberId>,
    inbox: Rc<RefCell<Inbox>>,
    /// The contracts' number for each of the engine's frames. They part when a frame fails before it starts.
    frames: BTreeMap<u64, u64>,
}

/// The engine forgets a device that has failed, and makes everything again in its next frame.
fn survive<T>(outcome: Result<T, EngineError>) {
    match outcome {
        Ok(_) | Err(EngineError::Backend(BackendError::Lost(_))) => {}
        Err(error) => assert!(error.to_string().to_lowercase().contains("memory"), "{error}"),
    }
}

impl Host {
    fn new(gpu: &TestGpu, state: &State) -> Self {
        let adapter = gpu.adapter();
        let open = move || Gpu::on_adapter(&adapter).map_err(viewproof::Fault::new);
        let mut host = Self {
            engine: Engine::new(),
            backend: Reopening::new(open().expect("the adapter opens"), open),
            views: BTreeMap::new(),
            subscribers: BTreeMap::new(),
            inbox: Rc::default(),
            frames: BTreeMap::new(),
        };
        for op in state.construction() {
            host.edit(&op).expect("the state is valid");
        }
        host
    }

    fn set_view(&mut self, view: u8, lens: Lens) -> Outcome {
        let size = Size::new(lens.width, 10)?;
        let pose = Pose::at([lens.x.into(), 0.0, 4.0]);
        if !self.views.contains_key(&view) {
            let id = self.engine.add_view(&view.to_string(), ViewSettings::new(size), Camera::free(pose)?)?;
            let inbox = self.inbox.clone();
            // Only a subscriber is lent a view's texture.
            let monitor = Subscription::default().on_frame(move |frame, _| {
                inbox.borrow_mut().images.push((view, *frame.image));
                Ok(())
            });
            self.engine.subscribe(id, monitor)?;
            self.views.insert(view, id);
        }
        self.engine.control(self.views[&view], |camera| camera.set_pose(pose))?;
        Ok(self.engine.configure(self.views[&view], |settings| {
            settings.size = size;
            settings.msaa = lens.msaa;
            settings.taa = lens.has_taa;
        })?)
    }

    fn show(&mut self, key: u8, is_visible: bool) -> Outcome {
        let instance = self.engine.instance(&key.to_string()).ok_or("it is mounted")?;
        self.engine.scheduler().set_visible(instance, is_visible);
        Ok(())
    }

    fn edit(&mut self, op: &Op) -> Outcome {
        match *op {
            Op::Mount(key, placed) => {
                self.engine
                    .mount(&key.to_string(), Mount::new(fan(key, placed)?).at(pose_of(key, placed.x)))?;
                if !placed.is_visible {
                    self.show(key, false)?;
                }
            }
            Op::Unmount(key) => self.engine.unmount(&key.to_string())?,
            Op::Move(key, x) => {
                let mut appearance = self.engine.appearance(&key.to_string()).ok_or("it is mounted")?;
                appearance.transform.pose = pose_of(key, x);
                self.engine.set_appearance(&key.to_string(), appearance)?;
            }
            Op::Show(key, is_visible) => self.show(key, is_visible)?,
            Op::View(view, lens) => self.set_view(view, lens)?,
            Op::Close(view) => self.engine.close_view(self.views.remove(&view).ok_or("it is open")?),
            Op::Subscribe(view, by) => {
                let inbox = self.inbox.clone();
                let recorder = Subscription::default().on_pixels(WhenFull::Drop, move |info, readout, _| {
                    if let Readout::Pixels(pixels) = readout {
                        inbox.borrow_mut().pixels.push(((view, by), info.host_frame, pixels.to_picture()));
                    }
                    Ok(())
                });
                self.subscribers.insert((view, by), self.engine.subscribe(self.views[&view], recorder)?);
            }
            Op::Unsubscribe(view, by) => self.engine.unsubscribe(self.subscribers[&(view, by)]),
        }
        Ok(())
    }

    fn draw(&mut self, frame: u64) -> Vec<(u8, wgpu::Texture)> {
        survive(self.engine.frame(&mut self.backend, &mut (), 0.0));
        self.frames.entry(self.engine.counters().frames).or_insert(frame);
        let images = std::mem::take(&mut self.inbox.borrow_mut().images);
        let Some(textures) = self.backend.current().map(Gpu::textures) else { return Vec::new() };
        images.into_iter().filter_map(|(view, image)| Some((view, textures.get(image).ok()?))).collect()
    }

    fn take_deliveries(&mut self) -> Vec<Delivery> {
        survive(self.engine.poll(&mut self.backend));
        let delivery = |((view, by), frame, picture): (_, u64, Picture)| {
            let size = [picture.size().width(), picture.size().height()];
            Delivery::new(view, by, self.frames[&frame], size, picture.pixels().as_flattened())
        };
        std::mem::take(&mut self.inbox.borrow_mut().pixels).into_iter().map(delivery).collect()
    }
}

fn contracts() -> Contracts<State, Op, Host> {
    let model = Model::new(State::first(), operations, State::apply).precondition(State::allows);
    let edit = |host: &mut Host, op: &Op, _: &State| host.edit(op).expect("the operation is valid");
    Contracts::new(model, Host::new, edit, Host::draw)
        .resetting_history(|host| host.engine.switch_world())
        .frames_arrive_rightly(|state| Vec::from_iter(state.subscriptions.clone()), Host::take_deliveries)
        .faults_do_not_show([Fault::MapFails, Fault::OutOfMemory, Fault::DeviceLoss, Fault::DeviceLossInPoll])
        .config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })
}

/// A picture must be right in the very next frame, so these have no time to settle.
#[test]
fn neither_history_nor_other_views_nor_faults_show() -> Result<(), ContractFailure> {
    contracts()
        .history_does_not_show()
        .views_are_isolated(|state| state.views.keys().map(|&view| (view, state.with_only(view))).collect())
        .check()
}

#[test]
fn work_is_shared_and_everything_is_released() -> Result<(), ContractFailure> {
    contracts()
        .settling_in(FRAMES_TO_FORGET)
        // TAA's jitter is a change in every frame.
        .work_is_shared(|state| if state.views.values().any(|lens| lens.has_taa) { u64::MAX } else { 0 })
        .subscribers_add_no_copy(|state| Some(Op::Subscribe(state.subscriptions.first()?.0, 2)))
        .everything_is_released(State::undoing)
        // The ring makes its three slots as it first needs them.
        .keeping("upload slot")
        .check()
}
