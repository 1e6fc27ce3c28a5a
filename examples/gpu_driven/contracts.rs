//! The renderer under all six contracts.

use proptest::{option, prelude::*, test_runner::RngSeed};
use viewproof_device::{Fault, TestGpu, contracts::*};

use crate::renderer::{Renderer, demo::*, readback::Delivery as Frame, scene::*, shapes};

/// `None` removes. A mesh is given its sides, an instance its mesh and place, and a camera its width and aim.
#[derive(Clone, Debug)]
enum Op {
    Mesh(MeshId, Option<u32>),
    Instance(InstanceId, Option<(u32, i8)>),
    Camera(CameraId, Option<(u32, i8)>),
    Subscribe(CameraId, SubscriberId, bool),
}

fn apply(scene: &mut Scene, op: &Op) {
    match *op {
        Op::Mesh(id, Some(sides)) => _ = scene.meshes.insert(id, shapes::sphere(sides)),
        Op::Mesh(id, None) => _ = scene.meshes.remove(&id),
        Op::Instance(id, Some((mesh, x))) => _ = scene.instances.insert(id, statue(MeshId(mesh), x.into())),
        Op::Instance(id, None) => _ = scene.instances.remove(&id),
        Op::Camera(id, Some((width, x))) => _ = scene.cameras.insert(id, close_up([width, 8], x.into())),
        Op::Camera(id, None) => _ = scene.cameras.remove(&id),
        Op::Subscribe(id, by, true) => _ = scene.subscriptions.insert((id, by)),
        Op::Subscribe(id, by, false) => _ = scene.subscriptions.remove(&(id, by)),
    }
    scene.subscriptions.retain(|(id, _)| scene.cameras.contains_key(id));
}

fn edit(renderer: &mut Renderer, op: &Op, scene: &Scene) {
    match *op {
        Op::Mesh(id, Some(_)) => renderer.set_mesh(id, &scene.meshes[&id]),
        Op::Mesh(id, None) => renderer.remove_mesh(id),
        Op::Instance(id, Some(_)) => renderer.set_instance(id, &scene.instances[&id]),
        Op::Instance(id, None) => renderer.remove_instance(id),
        Op::Camera(id, Some(_)) => renderer.set_camera(id, scene.cameras[&id]),
        Op::Camera(id, None) => renderer.remove_camera(id),
        Op::Subscribe(id, by, true) => renderer.subscribe(id, by),
        Op::Subscribe(id, by, false) => renderer.unsubscribe(id, by),
    }
}

#[test]
fn it_keeps_all_six() -> Result<(), ContractFailure> {
    let demo = Demo { size: [32, 20], instance_count: 4 };
    let start = Scene { subscriptions: [(MAIN_CAMERA, SubscriberId(0))].into(), ..demo.scene(0) };
    let ops = prop_oneof![
        2 => (0..5u32, option::of(4..9u32)).prop_map(|(id, sides)| Op::Mesh(MeshId(id), sides)),
        2 => (0..9u32, option::of((0..5u32, -4..4i8))).prop_map(|(id, to)| Op::Instance(InstanceId(id), to)),
        1 => (0..2u32, option::of((8..11u32, -4..4i8))).prop_map(|(id, to)| Op::Camera(CameraId(id), to)),
        4 => (0..2u32, any::<bool>()).prop_map(|(by, on)| Op::Subscribe(MAIN_CAMERA, SubscriberId(by), on)),
    ];
    let build = move |gpu: &TestGpu, scene: &Scene| {
        let (device, queue) = gpu.open();
        device.on_uncaptured_error(std::sync::Arc::new(drop));
        Renderer::new(&device, &queue, &Default::default(), &demo.settings(), scene)
    };
    let draw = |renderer: &mut Renderer, frame| {
        renderer.render(frame);
        renderer.outputs()
    };
    let alone = |scene: &Scene, id| Scene { cameras: [(id, scene.cameras[&id])].into(), ..scene.clone() };
    let arrival = |it: Frame| Delivery::new(it.camera, it.subscriber, it.frame, it.size, &it.pixels);
    let arrivals = move |it: &mut Renderer| it.take_deliveries().into_iter().map(arrival).collect();
    let leave = (0..3).map(|by| Op::Subscribe(MAIN_CAMERA, SubscriberId(by), false));
    let undo = Vec::from_iter(leave.chain((0..6).map(|id| Op::Mesh(MeshId(id), None))));
    Contracts::new(Model::new(start, move |_| ops.clone(), apply), build, edit, draw)
        .resetting_history(Renderer::reset_history)
        .history_does_not_show()
        .views_are_isolated(move |scene| scene.cameras.keys().map(|&id| (id, alone(scene, id))).collect())
        .frames_arrive_rightly(|scene| Vec::from_iter(scene.subscriptions.clone()), arrivals)
        .work_is_shared(|scene| 56 + 352 * scene.cameras.len() as u64)
        .subscribers_add_no_copy(|it| Some(Op::Subscribe(it.subscriptions.first()?.0, SubscriberId(2), true)))
        .everything_is_released(move |_| undo.clone())
        .faults_do_not_show([Fault::MapFails, Fault::OutOfMemory, Fault::DeviceLoss])
        .recovering(move |renderer, gpu, scene| *renderer = build(gpu, scene))
        .config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })
        .check()
}
