//! What a plan hands to its backend.

use bytemuck::Pod;
use viewproof_core::camera::Camera;
use viewproof_core::canvas::{Canvas, Item};
use viewproof_core::engine::{Engine, Layers, Mount, Problem, RenderDistance};
use viewproof_core::glam::{DAffine3, DVec3};
use viewproof_core::model::{Filter, Layer, Lighting, Material, Mesh, Model, Paint};
use viewproof_core::plan::{
    Backdrop, DrawRecord, EffectRecord, FramePlan, Pass, Reason, Source, Transparency,
};
use viewproof_core::shaders::{ShaderPack, ShaderSource};
use viewproof_core::xr::{Mirror, SimulatedHeadset};
use viewproof_core::{Fog, FogModel, Pose, Projection, Size, Still};

use crate::idle::{Idle, Outcome, add_view};

/// From a plan that wrote its slot whole.
fn record<T: Pod>(plan: &FramePlan, offset_bytes: u32) -> T {
    bytemuck::pod_read_unaligned(
        &plan.writes().next().unwrap().bytes[offset_bytes as usize..][..size_of::<T>()],
    )
}

fn triangle(layer: Layer) -> Model {
    let mesh = Mesh::builder([[0.0, 0.0, -5.0], [1.0, 0.0, -5.0], [0.0, 1.0, -5.0]]).build().unwrap();
    Model::from_mesh(mesh, Material::default().in_layer(layer)).unwrap()
}

#[test]
fn a_still_keeps_all_that_it_is_given() -> Outcome {
    let size = Size::new(4, 2)?;
    let fog = Fog::new(FogModel::Linear, RenderDistance::default(), [1.0; 3], None);
    let still = Still::new(size, Pose::default(), Projection::default())
        .background([0.5; 3])
        .transparency(Transparency::Sorted)
        .lighting(Lighting::new(DVec3::X, 0.25, 0.5)?)
        .fog(fog)
        .model("water", &triangle(Layer::Fluid), DAffine3::IDENTITY);
    let plan = still.plan()?.plan;
    let pass = plan.scene_passes().next().ok_or("it has a pass")?;
    assert_eq!(
        (still.size(), pass.backdrop, pass.fog),
        (size, Backdrop::Color([0.5, 0.5, 0.5, 1.0]), FogModel::Linear)
    );
    assert_eq!(pass.layers.each_ref().map(Vec::len), [1, 0], "sorted triangles share one layer");
    let DrawRecord { light_direction, ambient, diffuse, .. } =
        record(&plan, pass.draws[0].record_offset_bytes);
    assert_eq!((light_direction, ambient, diffuse), ([1.0, 0.0, 0.0], 0.25, 0.5));
    Ok(())
}

#[test]
fn a_view_draws_the_layers_that_it_lists() -> Outcome {
    let mut engine = Engine::new();
    let view = add_view(&mut engine, "view", Pose::default());
    for (name, layer) in [("rock", Layer::Diffuse), ("glass", Layer::Alpha), ("water", Layer::Fluid)] {
        engine.mount(name, Mount::new(triangle(layer)))?;
    }
    engine.configure(view, |settings| {
        settings.layers = Layers::from_iter([Layer::Fluid, Layer::Diffuse, Layer::Fluid])
    })?;
    engine.frame(&mut Idle::default(), &mut (), 0.0)?;
    let draws = engine.last_plan().scene_passes().flat_map(|pass| &pass.draws);
    assert_eq!(draws.map(|draw| &*draw.model).collect::<Vec<_>>(), ["rock", "water"]);
    Ok(())
}

#[test]
fn a_shader_has_its_own_view_s_clock_and_its_own_failures() -> Outcome {
    let mut engine = Engine::new();
    let mut backend = Idle::default();
    let source = ShaderSource::parse("a.wgsl", "")?;
    let [_, view] = ["plain", "shaded"].map(|name| add_view(&mut engine, name, Pose::default()));
    let mut pack = ShaderPack::default();
    pack.shader = Some(source.clone().into());
    engine.set_shader_pack(view, pack)?;
    for (seconds, is_paused) in [(10.0, false), (13.0, false), (20.0, true), (22.0, false)] {
        engine.control(view, if is_paused { Camera::pause } else { Camera::resume })?;
        engine.frame(&mut backend, &mut (), seconds)?;
    }
    let Some(Pass::Effect(pass)) = engine.last_plan().passes_of("shaded").last() else {
        return Err("no shader ran".into());
    };
    assert_eq!(record::<EffectRecord>(engine.last_plan(), pass.record_offset_bytes).values[0][0], 5.0);

    let error = backend.shader_error.insert(source.error(None, "no `effect`")).clone();
    engine.poll(&mut backend)?;
    assert_eq!(engine.take_problems(), [Problem::ShaderFailed("shaded".into(), error)]);
    Ok(())
}

#[test]
fn blended_triangles_go_far_to_near_by_their_centroids_in_the_world() -> Outcome {
    let mut still = Still::new(Size::new(4, 4)?, Pose::default(), Projection::default());
    for (name, z, moved) in [("near", -4.0, 0.0), ("far", -1.0, -5.0)] {
        let mesh = Mesh::builder([[0.0, 0.0, z], [1.0, 0.0, z], [0.0, 1.0, z]]).build()?;
        let model = Model::from_mesh(mesh, Material::default().in_layer(Layer::Alpha))?;
        still = still.model(name, &model, DAffine3::from_translation(moved * DVec3::Z));
    }
    let plan = still.plan()?.plan;
    let runs =
        plan.scene_passes().flat_map(|pass| pass.layers[0].iter().map(|run| &*pass.draws[run.draw].model));
    assert_eq!(runs.collect::<Vec<_>>(), ["far", "near"]);
    Ok(())
}

#[test]
fn a_view_on_a_canvas_is_filtered_unless_it_lies_on_the_pixels() -> Outcome {
    let mut engine = Engine::new();
    let [_, view] = ["shown", "main"].map(|name| add_view(&mut engine, name, Pose::default()));
    let mut canvas = Canvas::new("canvas", 0);
    for (x, width) in [(3.0, 64.0), (3.5, 64.0), (3.0, 63.0)] {
        canvas
            .items
            .push(Item::rectangle([x, 0.0], [width, 32.0], [1.0; 4]).painted(Paint::View("shown".into())));
    }
    engine.set_canvases(view, [canvas])?;
    engine.frame(&mut Idle::default(), &mut (), 0.0)?;
    let draws = engine.last_plan().scene_passes().flat_map(|pass| &pass.draws);
    let filters = draws
        .filter_map(|draw| if let Some(Source::View(_, filter)) = draw.paint { Some(filter) } else { None });
    assert_eq!(filters.collect::<Vec<_>>(), [Filter::Nearest, Filter::Linear, Filter::Linear]);
    Ok(())
}

#[test]
fn a_plan_names_each_eye_and_says_why_they_have_no_canvases() -> Outcome {
    let mut engine = Engine::new();
    let view = add_view(&mut engine, "head", Pose::default());
    let headset = SimulatedHeadset::new(&mut engine, Size::new(4, 4)?, 0.1, Mirror::Left)?;
    engine.set_xr(view, Some(Box::new(headset)))?;
    engine.set_canvases(view, [Canvas::new("hud", 0)])?;
    engine.frame(&mut Idle::default(), &mut (), 0.0)?;
    let plan = engine.last_plan();
    assert!(plan.omissions.iter().map(|omission| &omission.reason).eq([&Reason::SeveralEyes]));
    assert!(plan.to_string().contains("draw scene of eye 2 of \"head\""), "{plan}");
    Ok(())
}

#[test]
fn a_target_can_be_removed_unless_a_view_draws_into_it() -> Outcome {
    let mut engine = Engine::new();
    let size = Size::new(64, 32)?;
    let view = add_view(&mut engine, "view", Pose::default());
    let used = engine.add_target(size);
    let spare = engine.add_target(size);
    engine.configure(view, |settings| settings.shared_target = Some((used, [0, 0])))?;
    assert_eq!([used, spare, spare].map(|target| engine.remove_target(target).is_ok()), [false, true, false]);
    Ok(())
}

#[test]
fn a_plan_has_its_views_cameras_with_nothing_mounted() -> Outcome {
    let mut engine = Engine::new();
    let door = add_view(&mut engine, "door", Pose::at([1.0, 2.0, 3.0]));
    let visor = add_view(&mut engine, "visor", Pose::at([4.0, 0.0, 0.0]));
    let hidden = add_view(&mut engine, "hidden", Pose::default());
    engine.configure(door, |settings| settings.taa = true)?;
    engine.configure(visor, |settings| settings.parent = Some(door))?;
    engine.configure(hidden, |settings| settings.hidden = true)?;
    let headset = SimulatedHeadset::new(&mut engine, Size::new(8, 8)?, 0.5, Mirror::Left)?;
    engine.set_xr(visor, Some(Box::new(headset)))?;
    let mut backend = Idle::default();
    for _ in 0..3 {
        let report = engine.frame(&mut backend, &mut (), 0.0)?;
        let plan = engine.last_plan();
        let eyes = plan
            .views
            .iter()
            .map(|view| (&*view.name, view.eye, view.matrices.map(|matrices| matrices.eye.x)));
        assert_eq!(
            Vec::from_iter(eyes),
            [("visor", 0, Some(3.75)), ("visor", 1, Some(4.25)), ("door", 0, Some(1.0))]
        );
        assert_eq!(
            (plan.views[2].target, plan.views[2].rect),
            (report.views[1].target, report.views[1].rect)
        );
        let fov_degrees = plan.views[2].scalars.and_then(|scalars| scalars.projection.fov_degrees());
        assert_eq!(fov_degrees.map(|degrees| degrees as f32), Some(60.0));
        assert!(plan.scene_passes().map(|pass| pass.camera).eq(plan.views.iter().map(|view| view.matrices)));
        let finished = plan.passes.iter().filter_map(|pass| plan.view_finished_by(pass));
        assert!(finished.map(std::ptr::from_ref).eq(plan.views.iter().map(std::ptr::from_ref)));
    }
    let still =
        Still::new(Size::new(4, 2)?, Pose::at([7.0, 0.0, 0.0]), Projection::orthographic(1.0, 0.0, 1.0)?)
            .plan()?;
    assert_eq!(still.plan.views[0].matrices.map(|matrices| matrices.eye.x), Some(7.0));
    assert_eq!(still.plan.scene_passes().next().and_then(|pass| pass.camera), still.plan.views[0].matrices);
    Ok(())
}
