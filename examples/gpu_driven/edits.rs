//! A renderer that was edited draws what one that is built afresh does.

use viewproof_device::{Picture, TestGpu};

use crate::player::{Player, SMALL, Setup};
use crate::renderer::demo::{BOWL, Demo, INSET_CAMERA, MAIN_CAMERA, SPHERE};
use crate::renderer::scene::{CameraId, Instance, InstanceId, Scene};
use crate::renderer::{Renderer, shapes};

const DEMO: Demo = Demo { size: SMALL, instance_count: 8 };
const FOUNTAIN: InstanceId = InstanceId(2);

/// Makes one change to both a renderer and its plain scene.
type Edit = fn(&mut Renderer, &mut Scene);

const EDITS: [(&str, Edit); 12] = [
    ("an instance moves", |renderer, scene| {
        let fountain = scene.instances.get_mut(&FOUNTAIN).expect("the demo has it");
        fountain.position = [-2.0, 0.6, 2.0];
        renderer.move_instance(FOUNTAIN, fountain.position);
    }),
    ("the instance buffer grows", |renderer, scene| {
        let instance = Instance { position: [3.0, 0.6, 3.0], ..scene.instances[&FOUNTAIN] };
        scene.instances.insert(InstanceId(40), instance);
        renderer.set_instance(InstanceId(40), &instance);
    }),
    ("a mesh outgrows its range", |renderer, scene| {
        scene.meshes.insert(BOWL, shapes::sphere(40));
        renderer.set_mesh(BOWL, &scene.meshes[&BOWL]);
    }),
    ("a mesh is freed", |renderer, scene| {
        scene.meshes.remove(&SPHERE);
        renderer.remove_mesh(SPHERE);
    }),
    ("a mesh takes a freed range", |renderer, scene| {
        scene.meshes.insert(SPHERE, shapes::cube());
        renderer.set_mesh(SPHERE, &scene.meshes[&SPHERE]);
    }),
    ("the instance buffer shrinks", |renderer, scene| {
        scene.instances.remove(&InstanceId(40));
        renderer.remove_instance(InstanceId(40));
    }),
    ("the lights and lines go", |renderer, scene| {
        scene.lights.clear();
        scene.lines.clear();
        renderer.set_lights(&[]);
        renderer.set_lines(&[]);
    }),
    ("a camera is resized", |renderer, scene| {
        let camera = scene.cameras.get_mut(&INSET_CAMERA).expect("the demo has it");
        camera.viewport.size = [41, 27];
        renderer.set_camera(INSET_CAMERA, *camera);
    }),
    ("a viewport moves", |renderer, scene| {
        let camera = scene.cameras.get_mut(&INSET_CAMERA).expect("the demo has it");
        camera.viewport.origin = [30, 10];
        renderer.set_camera(INSET_CAMERA, *camera);
    }),
    ("one camera comes and another goes", |renderer, scene| {
        let mut camera = scene.cameras.remove(&INSET_CAMERA).expect("the demo has it");
        camera.position = [-4.0, 3.0, 4.0];
        scene.cameras.insert(CameraId(7), camera);
        renderer.remove_camera(INSET_CAMERA);
        renderer.set_camera(CameraId(7), camera);
    }),
    ("the output shrinks past the minimap", |renderer, scene| {
        scene.output_size = [60, 30];
        renderer.resize_output(scene.output_size);
    }),
    ("every instance goes", |renderer, scene| {
        while let Some((id, _)) = scene.instances.pop_first() {
            renderer.remove_instance(id);
        }
    }),
];

fn drawn_afresh(scene: &Scene) -> Picture {
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let setup = Setup::of(DEMO);
    let mut renderer = Renderer::new(&device, &queue, &setup.shaders, &setup.settings, scene);
    renderer.render(1);
    gpu.picture(renderer.output()).expect("the device ran every pass")
}

#[test]
fn after_each_edit_it_equals_a_fresh_renderer() {
    let gpu = TestGpu::reference();
    let mut player = Player::new(&gpu, DEMO);
    player.play_to(3);
    let mut renderer = player.renderer;
    let mut scene = DEMO.scene(3);
    let mut before = drawn_afresh(&scene);
    for (frame, (name, edit)) in (4..).zip(EDITS) {
        edit(&mut renderer, &mut scene);
        renderer.reset_history();
        renderer.render(frame);
        let after = gpu.picture(renderer.output()).expect("the device ran every pass");
        assert!(after != before, "nothing shows when {name}");
        assert!(after == drawn_afresh(&scene), "the past shows when {name}");
        before = after;
    }
}

#[test]
fn each_camera_has_its_own_history() {
    let gpu = TestGpu::reference();
    let mut untouched = Player::new(&gpu, DEMO);
    untouched.play_to(4);
    let mut cut = Player::new(&gpu, DEMO);
    cut.play_to(3);
    cut.renderer.reset_camera_history(INSET_CAMERA);
    cut.step();
    assert!(cut.camera_picture(MAIN_CAMERA) == untouched.camera_picture(MAIN_CAMERA));
    assert!(cut.camera_picture(INSET_CAMERA) != untouched.camera_picture(INSET_CAMERA));
}
