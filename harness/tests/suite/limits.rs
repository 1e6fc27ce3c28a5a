//! Input past a stated limit is refused within 2 GiB of memory, and odd input within the limits draws.

use serde_json::{Value, json};

use crate::support::project::{Project, Ran};
use crate::support::scenes::{event, square, view};
use crate::support::{Outcome, always, lacks, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = unless![!cfg!(target_os = "linux") || lacks("sh");
        a_small_model_that_unfolds_too_far_is_refused,
        a_scene_past_a_limit_is_refused,
        wgsl_that_would_overflow_the_stack_is_refused_at_its_line,
    ];
    trials.extend(always![
        a_very_deep_node_tree_draws,
        singular_transforms_and_a_camera_that_looks_straight_down_draw
    ]);
    trials
}

fn render_capped(project: &Project, input: &str) -> Ran {
    project.run_capped(2048, &format!("render {input}"))
}

/// Its one accessor has no data, so it is all zeros.
fn model(vertices: u64, keys: Value) -> String {
    let mut model = json!({
        "asset": { "version": "2.0" }, "nodes": [{ "mesh": 0 }],
        "accessors": [{ "componentType": 5126, "type": "VEC3", "count": vertices }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
    });
    keys.as_object().into_iter().flatten().for_each(|(key, value)| model[key] = value.clone());
    model.to_string()
}

fn a_small_model_that_unfolds_too_far_is_refused() -> Outcome {
    let project = Project::new();
    image::GrayImage::new(8192, 8192).save(project.path("large.png"))?;
    let each = |item: fn(usize) -> Value| Vec::from_iter((0..20).map(item));
    let textured = json!({
        "images": each(|_| json!({ "uri": "large.png" })), "textures": each(|index| json!({ "source": index })),
        "materials": each(|index| json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": index } } })),
        "meshes": [{ "primitives": each(|index| json!({ "attributes": { "POSITION": 0 }, "material": index })) }],
    });
    let morphed = json!({ "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "targets": vec![json!({}); 999] }] }] });
    for (text, phrase) in [
        (model(u64::MAX, json!({})), "triangles"),
        (model(30_000_000, json!({ "nodes": vec![json!({ "mesh": 0 }); 6] })), "60000000 triangles"),
        (model(999_999, morphed), "numbers"),
        (model(3, textured), "pixels in its textures"),
        (model(3, json!({ "nodes": vec![json!({}); 1_000_001] })), "1000001 nodes"),
    ] {
        project.write("model.gltf", text);
        render_capped(&project, "model.gltf").exits(2, &["model.gltf", phrase, "the limit is"]);
    }
    Ok(())
}

fn a_scene_past_a_limit_is_refused() -> Outcome {
    let (project, main) = (Project::new(), view("main", 0, ""));
    let views = |count: usize, keys: &str| {
        (0..count).map(|index| view(&index.to_string(), 0, keys)).collect::<String>()
    };
    let growing = (0..5).map(|index| event(2, &format!("view = '{index}'\nset = {{ size = [8192, 8192] }}")));
    image::GrayImage::new(8193, 1).save(project.path("wide.png"))?;
    std::fs::File::create(project.path("huge.glb"))?.set_len(5 << 30)?;
    for (text, phrase) in [
        (views(1025, ""), "1025 views"),
        (views(5, "size = [8192, 8192]"), "pixels together"),
        (views(5, "") + &growing.collect::<String>(), "pixels together"),
        (format!("frames = 10000001\n{main}"), "10000000"),
        (square("wall", 0, "texture = 'wide.png'") + &main, "8193x1"),
        (format!("[[model]]\npath = 'huge.glb'\n{main}"), "5368709120 bytes"),
        (format!("a = {}{}", "[".repeat(100_000), "]".repeat(100_000)), "line 1"),
    ] {
        project.write("scene.toml", text);
        render_capped(&project, "scene.toml").exits(2, &["scene.toml", phrase]);
    }
    std::fs::File::create(project.path("huge.json"))?.set_len(3 << 30)?;
    render_capped(&project, "huge.json").exits(2, &["huge.json", "the limit is"]);
    project.run("replay huge.json").exits(2, &["huge.json", "limit"]);
    Ok(())
}

fn wgsl_that_would_overflow_the_stack_is_refused_at_its_line() -> Outcome {
    let project = Project::with_scene(
        "[[shader_pack]]\nname = 'deep'\nshader = 'deep.wgsl'\n\
        [[view]]\nsize = [4, 4]\nposition = [0, 0, 3]\nlook_at = [0, 0, 0]\nshader_pack = 'deep'",
    );
    let render = |body: String| {
        let text =
            format!("fn effect(pixel: vec2i) -> vec4f {{ var x = f32(pixel.x);\n{body}\nreturn vec4f(x); }}");
        project.write("deep.wgsl", text);
        render_capped(&project, "scene.toml")
    };
    let sum = |count| format!("x = x{};", " + x".repeat(count));
    render(sum(2000)).exits(0, &[]);
    render(sum(4000)).exits(2, &["deep.wgsl, line 2", "over 2000 operators"]);
    let chain = format!("if x == 0 {{}}{}", " else if x == 1 {}\n".repeat(2000));
    render(chain).exits(2, &["deep.wgsl, line 500", "`else if`"]);
    Ok(())
}

fn a_very_deep_node_tree_draws() -> Outcome {
    let (project, depth) = (Project::new(), 100_000);
    let nodes: Vec<_> =
        (1..depth).map(|child| json!({ "children": [child] })).chain([json!({ "mesh": 0 })]).collect();
    let corners = bytemuck::cast_slice(&[[-1.0f32, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]]);
    project.write("é 100%.bin", corners);
    let keys = json!({
        "nodes": nodes, "buffers": [{ "uri": "%C3%A9%20100%25.bin", "byteLength": 36 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3 }],
    });
    project.write("model.gltf", model(3, keys));
    project.run("render model.gltf --size 16x16").exits(0, &[]);
    let picture = project.png("viewproof-out/main/00001.png");
    assert_ne!(picture.get_pixel(8, 8), picture.get_pixel(0, 0));
    Ok(())
}

fn singular_transforms_and_a_camera_that_looks_straight_down_draw() -> Outcome {
    let models = square("floor", 0, "color = [1, 0, 0]\nrotation = [0, -90, 0]\nscale = [9, 9, 0]")
        + &square("point", 0, "scale = 0\nposition = [0, 1, 0]")
        + &square("line", 0, "scale = [1, 0, 0]\nposition = [0, 1, 0]");
    let project =
        Project::with_scene(&(models + "[[view]]\nsize = [8, 8]\nposition = [0, 3, 0]\nlook_at = [0, 0, 0]"));
    project.run("render scene.toml").exits(0, &[]);
    assert!(project.png("viewproof-out/main/00001.png").pixels().all(|pixel| pixel.0 == [255, 0, 0, 255]));
    project.run("check scene.toml --no-snapshots").exits(0, &[]);
    Ok(())
}
