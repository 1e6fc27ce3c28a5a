//! Bevy: entities, meshes, materials and cameras that come and go.

use std::collections::BTreeMap;

use bevy::camera::{ManualTextureViewHandle, RenderTarget};
use bevy::light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap};
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::renderer::{RenderAdapter, RenderAdapterInfo, RenderInstance, RenderQueue};
use bevy::render::settings::RenderCreation;
use bevy::render::texture::{ManualTextureView, ManualTextureViews};
use bevy::window::ExitCondition;
use proptest::prelude::{Just, ProptestConfig, Strategy, any, prop, prop_oneof};
use viewproof_device::wgpu30::TestGpu;
use viewproof_device::wgpu30::contracts::{ContractFailure, Contracts, Model};

use crate::seeded;

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
const ALPHA_MODES: [AlphaMode; 3] = [AlphaMode::Opaque, AlphaMode::Mask(0.3), AlphaMode::Blend];
/// Assets are prepared, and pipelines are queued, over several frames.
const SETTLING_FRAMES: u32 = 5;
/// There are this many meshes, and as many materials.
const ASSETS: usize = 2;

#[derive(Clone, Copy, Debug)]
struct Thing {
    mesh: usize,
    material: usize,
    x: i8,
    is_visible: bool,
}

#[derive(Clone, Copy, Debug)]
struct Paint {
    red: u8,
    alpha_mode: usize,
}

#[derive(Clone, Copy, Debug)]
struct Lens {
    width: u32,
    x: i8,
    has_msaa: bool,
}

#[derive(Clone, Debug)]
struct State {
    /// Each is a sphere with so many sectors.
    meshes: [u32; ASSETS],
    materials: [Paint; ASSETS],
    things: BTreeMap<u8, Thing>,
    cameras: BTreeMap<u8, Lens>,
}

/// `None` removes.
#[derive(Clone, Debug)]
enum Op {
    Mesh(usize, u32),
    Material(usize, Paint),
    /// The mesh and the material with this number become new assets, and the last handles of the old ones go.
    Renew(usize),
    Thing(u8, Option<Thing>),
    Camera(u8, Option<Lens>),
}

fn operations(_: &State) -> impl Strategy<Value = Op> + use<> {
    let paint = (0..4u8, 0..ALPHA_MODES.len()).prop_map(|(red, alpha_mode)| Paint { red, alpha_mode });
    let thing = (0..ASSETS, 0..ASSETS, -2..3i8, prop::bool::weighted(0.8))
        .prop_map(|(mesh, material, x, is_visible)| Thing { mesh, material, x, is_visible });
    let lens =
        (32..35u32, -2..3i8, any::<bool>()).prop_map(|(width, x, has_msaa)| Lens { width, x, has_msaa });
    prop_oneof![
        1 => (0..ASSETS, 3..12u32).prop_map(|(mesh, sectors)| Op::Mesh(mesh, sectors)),
        2 => (0..ASSETS, paint).prop_map(|(material, to)| Op::Material(material, to)),
        1 => (0..ASSETS).prop_map(Op::Renew),
        4 => (0..3u8, prop::option::weighted(0.7, thing)).prop_map(|(id, to)| Op::Thing(id, to)),
        2 => (0..2u8, prop::option::weighted(0.7, lens)).prop_map(|(id, to)| Op::Camera(id, to)),
    ]
}

impl State {
    fn first() -> Self {
        Self {
            meshes: [4, 8],
            materials: [0, 3].map(|red| Paint { red, alpha_mode: 0 }),
            things: [(0, Thing { mesh: 0, material: 0, x: 0, is_visible: true })].into(),
            cameras: [(0, Lens { width: 32, x: 0, has_msaa: false })].into(),
        }
    }

    fn apply(&mut self, op: &Op) {
        match *op {
            Op::Mesh(mesh, sectors) => self.meshes[mesh] = sectors,
            Op::Material(material, paint) => self.materials[material] = paint,
            Op::Renew(_) => {}
            Op::Thing(id, Some(thing)) => _ = self.things.insert(id, thing),
            Op::Thing(id, None) => _ = self.things.remove(&id),
            Op::Camera(id, Some(lens)) => _ = self.cameras.insert(id, lens),
            Op::Camera(id, None) => _ = self.cameras.remove(&id),
        }
    }

    /// Returns the operations that lead here from nothing.
    fn construction(&self) -> impl Iterator<Item = Op> {
        let assets =
            (0..ASSETS).flat_map(|at| [Op::Mesh(at, self.meshes[at]), Op::Material(at, self.materials[at])]);
        let things = self.things.iter().map(|(&id, &thing)| Op::Thing(id, Some(thing)));
        assets.chain(things).chain(self.cameras.iter().map(|(&id, &lens)| Op::Camera(id, Some(lens))))
    }
}

struct Game {
    app: App,
    gpu: TestGpu,
    device: wgpu::Device,
    meshes: [Handle<Mesh>; ASSETS],
    materials: [Handle<StandardMaterial>; ASSETS],
    things: BTreeMap<u8, Entity>,
    cameras: BTreeMap<u8, Entity>,
    targets: BTreeMap<u8, wgpu::Texture>,
}

fn app_on(gpu: &TestGpu, device: &wgpu::Device, queue: wgpu::Queue) -> App {
    let render_creation = RenderCreation::manual(
        device.clone().into(),
        RenderQueue::new(queue),
        RenderAdapterInfo::new(gpu.adapter().get_info()),
        RenderAdapter::new(gpu.adapter()),
        RenderInstance::new(gpu.instance()),
    );
    let mut app = App::new();
    app.add_plugins(
        DefaultPlugins
            .set(RenderPlugin { render_creation, synchronous_pipeline_compilation: true, ..default() })
            .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
            // A process can have only one logger.
            .disable::<LogPlugin>(),
    );
    app.insert_resource(DirectionalLightShadowMap { size: 128 });
    app.finish();
    app.cleanup();
    app
}

/// Adds a ground, and a sun that casts shadows on it.
fn stage(world: &mut World) {
    let mesh = world.add_asset::<Mesh>(Cuboid::new(12.0, 0.2, 12.0));
    let material = world.add_asset::<StandardMaterial>(Color::srgb(0.5, 0.5, 0.5));
    world.spawn((Mesh3d(mesh), MeshMaterial3d(material), Transform::from_xyz(0.0, -1.1, 0.0)));
    world.spawn((
        DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: true, ..default() },
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 16.0, ..default() }.build(),
        Transform::from_xyz(-3.0, 6.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
}

impl Game {
    fn new(gpu: &TestGpu, state: &State) -> Self {
        let (device, queue) = gpu.open();
        let mut app = app_on(gpu, &device, queue);
        stage(app.world_mut());
        let mut game = Self {
            meshes: [(); ASSETS].map(|()| app.world().resource::<Assets<Mesh>>().reserve_handle()),
            materials: [(); ASSETS]
                .map(|()| app.world().resource::<Assets<StandardMaterial>>().reserve_handle()),
            app,
            gpu: gpu.clone(),
            device,
            things: BTreeMap::new(),
            cameras: BTreeMap::new(),
            targets: BTreeMap::new(),
        };
        for op in state.construction() {
            game.edit(&op, state);
        }
        game
    }

    fn set_camera(&mut self, id: u8, lens: Lens) {
        let world = self.app.world_mut();
        let handle = ManualTextureViewHandle(id.into());
        let size = [lens.width, 24];
        let target = self.gpu.target(&self.device, size, FORMAT);
        let view = ManualTextureView {
            texture_view: target.create_view(&default()).into(),
            size: size.into(),
            view_format: FORMAT,
        };
        world.resource_mut::<ManualTextureViews>().insert(handle, view);
        self.targets.insert(id, target);
        let camera = (
            Camera3d::default(),
            Camera { order: id.into(), ..default() },
            RenderTarget::TextureView(handle),
        );
        let entity = *self.cameras.entry(id).or_insert_with(|| world.spawn(camera).id());
        world.entity_mut(entity).insert((
            if lens.has_msaa { Msaa::Sample4 } else { Msaa::Off },
            Transform::from_xyz(lens.x.into(), 3.0, 6.0)
                .looking_at(Vec3::new(lens.x.into(), 0.0, -1.0), Vec3::Y),
        ));
    }

    /// Bevy draws an asset for as long as it has a handle, even one that was removed from `Assets`.
    fn renew(&mut self, asset: usize, state: &State) {
        self.meshes[asset] = self.app.world().resource::<Assets<Mesh>>().reserve_handle();
        self.materials[asset] = self.app.world().resource::<Assets<StandardMaterial>>().reserve_handle();
        self.edit(&Op::Mesh(asset, state.meshes[asset]), state);
        self.edit(&Op::Material(asset, state.materials[asset]), state);
        for (&id, &thing) in
            state.things.iter().filter(|(_, thing)| thing.mesh == asset || thing.material == asset)
        {
            self.edit(&Op::Thing(id, Some(thing)), state);
        }
    }

    fn edit(&mut self, op: &Op, state: &State) {
        let world = self.app.world_mut();
        match *op {
            Op::Mesh(mesh, sectors) => {
                let sphere = Sphere::new(0.9).mesh().uv(sectors, 4);
                world
                    .resource_mut::<Assets<Mesh>>()
                    .insert(&self.meshes[mesh], sphere)
                    .expect("its handle lives");
            }
            Op::Material(material, Paint { red, alpha_mode }) => {
                let base_color = Color::srgba(f32::from(red) / 3.0, 0.6, 0.2, 0.6);
                let paint = StandardMaterial { base_color, alpha_mode: ALPHA_MODES[alpha_mode], ..default() };
                let mut materials = world.resource_mut::<Assets<StandardMaterial>>();
                materials.insert(&self.materials[material], paint).expect("its handle lives");
            }
            Op::Renew(asset) => self.renew(asset, state),
            Op::Thing(id, Some(thing)) => {
                let entity = *self.things.entry(id).or_insert_with(|| world.spawn_empty().id());
                world.entity_mut(entity).insert((
                    Mesh3d(self.meshes[thing.mesh].clone()),
                    MeshMaterial3d(self.materials[thing.material].clone()),
                    // Each has its own depth, so that no picture depends on the order of equal surfaces.
                    Transform::from_xyz(thing.x.into(), 0.0, -2.0 * f32::from(id)),
                    if thing.is_visible { Visibility::Inherited } else { Visibility::Hidden },
                ));
            }
            Op::Thing(id, None) => _ = self.things.remove(&id).map(|entity| world.despawn(entity)),
            Op::Camera(id, Some(lens)) => self.set_camera(id, lens),
            Op::Camera(id, None) => {
                self.cameras.remove(&id).map(|entity| world.despawn(entity));
                self.targets.remove(&id);
                world.resource_mut::<ManualTextureViews>().remove(&ManualTextureViewHandle(id.into()));
            }
        }
    }

    fn draw(&mut self, _frame: u64) -> BTreeMap<u8, wgpu::Texture> {
        self.app.update();
        self.targets.clone()
    }
}

#[test]
fn it_keeps_its_contracts() -> Result<(), ContractFailure> {
    let alone = |state: &State| {
        let only = |(&id, &lens): (&u8, &Lens)| (id, State { cameras: [(id, lens)].into(), ..state.clone() });
        state.cameras.iter().filter(|_| state.cameras.len() > 1).map(only).collect()
    };
    Contracts::new(Model::new(State::first(), operations, State::apply), Game::new, Game::edit, Game::draw)
        .settling_in(SETTLING_FRAMES)
        .history_does_not_show()
        .views_are_isolated(alone)
        .config(seeded(32))
        .check()
}

/// bevy_pbr 0.20.1 adds each view to `BinUnpackingBindGroups` and `UniformAllocationBindGroups`, and never removes one.
/// Those keep the view's buffers. This fails once that is mended.
#[test]
fn a_camera_that_goes_leaves_buffers_behind() {
    let lens = Lens { width: 32, x: 0, has_msaa: false };
    let operations = move |_: &State| prop::option::of(Just(lens)).prop_map(|lens| Op::Camera(1, lens));
    let failure = Contracts::new(
        Model::new(State::first(), operations, State::apply),
        Game::new,
        Game::edit,
        Game::draw,
    )
    .settling_in(SETTLING_FRAMES)
    .everything_is_released(|_| vec![Op::Camera(1, None)])
    .config(ProptestConfig { failure_persistence: None, ..seeded(32) })
    .check()
    .expect_err("Bevy leaks");
    assert_eq!(failure.operations().len(), 2, "{failure}");
    let leaks = Vec::from_iter(
        failure.to_string().lines().filter(|line| line.starts_with("it holds")).map(String::from),
    );
    assert!(
        leaks.iter().any(|leak| leak.contains("8 buffers with the label \"bin metadata buffer\"")),
        "{failure}"
    );
    assert!(leaks.iter().all(|leak| !leak.contains("texture")), "{failure}");
}
