//! `inspect`, `check` and `render` on a capture.

use std::time::Instant;

use serde_json::json;
use viewproof::device::TestGpu;
use viewproof::device::judging::Driver;
use viewproof::wgpu;
use viewproof_reference::private::command::{Command, Output};

use crate::support::browser::Browser;
use crate::support::courtyard;
use crate::support::project::Project;
use crate::support::review::Server;
use crate::support::scenes::{square, view};
use crate::support::{Outcome, always, lacks, skips_gpu, unless};

/// The path of the capture that `examples/programs` leaves.
const BEVY: &str = "VIEWPROOF_BEVY_CAPTURE";
/// The glass is over the floor here.
const IN_THE_GLASS: &str = "178,122";
const NEGATIVE_ROOT: &str = "@group(0) @binding(0) var<storage, read_write> value: f32;
    @compute @workgroup_size(1) fn main() { value = sqrt(value - 1); }";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        a_pixel_s_history_is_printed_with_no_browser,
        a_history_says_what_its_pass_discards,
        a_question_with_no_answer_says_why,
        a_scene_is_inspected_through_the_wgpu_backend,
        render_writes_its_pictures,
        check_fails_on_a_finding_and_refuses_a_damaged_file,
        check_judges_the_answers_that_it_has_kept,
        shards_share_the_inputs_and_write_junit,
        the_page_has_the_review_s_guards,
    ];
    trials.extend(unless![skips_gpu(); check_judges_it_on_the_adapter]);
    trials.extend(unless![lacks("chromium"); the_page_leads_from_a_pixel_to_its_shader]);
    trials.extend(
        unless![lacks("chromium") || std::env::var_os(BEVY).is_none(); the_page_answers_on_bevy_s_frame],
    );
    trials
}

/// With `frame.vpcap`, and the picture that it ends with.
fn captured() -> Result<(Project, viewproof::output::Picture), Box<dyn std::error::Error>> {
    let (project, gpu) = (Project::new(), TestGpu::reference());
    let (device, queue) = gpu.open();
    let screen = courtyard::draw(&device, &queue, None);
    gpu.save_capture(project.path("frame.vpcap"))?;
    Ok((project, gpu.picture(&screen)?))
}

fn a_pixel_s_history_is_printed_with_no_browser() -> Outcome {
    let (project, picture) = captured()?;
    let answer =
        project.run(&format!("inspect frame.vpcap --pixel {IN_THE_GLASS} --json")).exits(0, &[]).json();
    let passes = answer["passes"].as_array().ok_or("it has passes")?;
    let [.., glass, tone_map] = &passes[..] else { return Err("it has too few passes".into()) };
    assert_eq!([&glass["label"], &tone_map["label"]], ["glass", "tone map"]);
    let fates =
        Vec::from_iter(glass["fragments"].as_array().into_iter().flatten().map(|one| one["fate"].as_str()));
    assert!(fates.len() == 2 && fates.contains(&Some("cull")) && fates.contains(&Some("drawn")), "{fates:?}");
    let [r, g, b, a] = picture.get(178, 122).ok_or("it is inside")?;
    let text = tone_map["attachments"][0]["after"][0]["text"].as_str().ok_or("it has a value")?;
    assert!(text.starts_with(&format!("({r}, {g}, {b}, {a})")), "{text}");
    project.run(&format!("inspect frame.vpcap --pass glass --pixel {IN_THE_GLASS}")).exits(
        0,
        &[
            "before blending",
            "let normal = normalize(in.normal);",
            "→ lit = ",
            "shininess: f32 = 40",
            "SrcAlpha",
        ],
    );
    project
        .run("inspect frame.vpcap --pass shadows --vertex 1,0")
        .exits(0, &["cast_shadow", "→ position = (0.0, 1.0, 0.0)"]);
    assert_eq!(
        project.run("inspect frame.vpcap --json").exits(0, &[]).json()["passes"][7]["label"],
        "tone map"
    );
    Ok(())
}

fn a_history_says_what_its_pass_discards() -> Outcome {
    let (project, gpu) = (Project::new(), TestGpu::reference());
    let (device, queue) = gpu.open();
    let view = gpu.target(&device, [2, 2], wgpu::TextureFormat::Rgba8Unorm).create_view(&Default::default());
    let mut encoder = device.create_command_encoder(&Default::default());
    for store in [wgpu::StoreOp::Store, wgpu::StoreOp::Discard] {
        let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::RED), store };
        let color =
            wgpu::RenderPassColorAttachment { view: &view, depth_slice: None, resolve_target: None, ops };
        let color_attachments = &[Some(color)];
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
    }
    queue.submit([encoder.finish()]);
    gpu.save_capture(project.path("frame.vpcap"))?;
    let stored = project.run("inspect frame.vpcap --pass 0 --pixel 1,1 --json").exits(0, &[]).json();
    assert_eq!(stored["passes"][0]["attachments"][0]["is_discarded"], false);
    project.run("inspect frame.vpcap --pass 1 --pixel 1,1").exits(0, &["(255, 0, 0, 255)", "then discards"]);
    Ok(())
}

fn a_question_with_no_answer_says_why() -> Outcome {
    let (project, _) = captured()?;
    for (question, words) in [
        ("--pass bloom", "there is no pass \"bloom\""),
        ("--pixel 320,0", "it is 320x200"),
        ("--pixel 1", "write 2 whole numbers"),
        ("--pass glass --call 1", "has no call 1"),
        ("--pass glass --pixel 0,0 --fragment 0", "has no fragment 0"),
        ("--pass glass --vertex 0,99999", "has no vertex 99999 of instance 0 in draw 0"),
        ("--pass glass --vertex 0,0,1", "has no vertex 0 of instance 1"),
        ("--pass glass --invocation 0,0", "has no dispatch 0"),
        ("--frame 2 --list", "are for scenes"),
    ] {
        project.run(&format!("inspect frame.vpcap {question}")).exits(2, &[words]);
    }
    Ok(())
}

fn a_scene_is_inspected_through_the_wgpu_backend() -> Outcome {
    let project = Project::with_scene(&(view("main", 0, "") + &square("wall", 0, "color = [1, 0.5, 0]")));
    project.run_headless("inspect scene.toml --list").exits(0, &["main"]);
    project.run_headless("inspect scene.toml --pixel 4,4").exits(0, &["fragment 0: drawn"]);
    project.run_headless("inspect scene.toml --frame 9 --list").exits(2, &["there is no frame 9"]);
    Ok(())
}

fn render_writes_its_pictures() -> Outcome {
    let (project, picture) = captured()?;
    project.run_headless("render frame.vpcap --out pictures").exits(0, &["2 pictures"]);
    assert_eq!(project.names("pictures"), ["radiance.png", "screen.png"]);
    assert!(project.png("pictures/screen.png").as_raw() == picture.pixels().as_flattened());
    Ok(())
}

fn check_fails_on_a_finding_and_refuses_a_damaged_file() -> Outcome {
    let (project, _) = captured()?;
    project.run_headless("check frame.vpcap").exits(0, &["ok    frame.vpcap", "not judged", "1 file passed"]);
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let source = wgpu::ShaderSource::Wgsl(NEGATIVE_ROOT.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let usage = wgpu::BufferUsages::STORAGE;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4,
        usage,
        mapped_at_creation: false,
    });
    let (layout, entries) = (
        &pipeline.get_bind_group_layout(0),
        &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }],
    );
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(
        0,
        &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
        &[],
    );
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    queue.submit([encoder.finish()]);
    gpu.save_capture(project.path("root.vpcap"))?;
    project.run_headless("check root.vpcap").exits(1, &["domain", "sqrt(value - 1)"]);
    let whole = std::fs::read(project.path("frame.vpcap"))?;
    project.write("cut.vpcap", &whole[..whole.len() / 2]);
    for command in ["check", "render", "inspect"] {
        project
            .run_headless(&format!("{command} cut.vpcap"))
            .exits(2, &["cut.vpcap", "the capture is damaged"]);
    }
    Ok(())
}

fn check_judges_it_on_the_adapter() -> Outcome {
    let (project, _) = captured()?;
    let answer = project.run("check frame.vpcap --require-gpu --json").exits(0, &[]).json();
    let passes = answer["captures"][0]["report"]["passes"].as_array().ok_or("it has passes")?;
    assert_eq!((passes.len(), &passes[5]["label"]), (8, &json!("lighting")));
    project
        .run("check frame.vpcap --min-tight 100")
        .exits(1, &["at least 100.0% of each pass should be tight"]);
    Ok(())
}

/// A driver on which no pass does anything.
struct Idle(Box<dyn Driver>);

impl Driver for Idle {
    fn run(&mut self, command: &Command) -> Result<(), String> {
        if let Command::Pass { .. } = command { Ok(()) } else { self.0.run(command) }
    }

    fn read(&mut self, output: &Output) -> Result<Option<Vec<u32>>, String> {
        self.0.read(output)
    }
}

fn check_judges_the_answers_that_it_has_kept() -> Outcome {
    let project = Project::new();
    let gpu = TestGpu::judged_through(TestGpu::reference().adapter(), |driver| Box::new(Idle(driver)));
    let (device, queue) = gpu.open();
    courtyard::draw(&device, &queue, None);
    let first = gpu.report().first_wrong.ok_or("the driver is wrong")?;
    gpu.save_capture(project.path("card.vpcap"))?;
    let failure = first.failure.as_deref().and_then(|text| text.lines().next()).ok_or("it says where")?;
    project.run_headless("check card.vpcap").exits(1, &["in the answers that the capture has kept", failure]);
    Ok(())
}

fn shards_share_the_inputs_and_write_junit() -> Outcome {
    let project = Project::new();
    ["a", "b", "d"].iter().for_each(|name| project.write(&format!("{name}.toml"), view("main", 0, "")));
    project.write("c<&.toml", "nonsense");
    project.run_headless("check . --no-snapshots --shard 2/2").exits(0, &["2 scenes passed"]);
    project.run_headless("check . --no-snapshots --shard 1/2").exits(2, &["1 scene passed, 1 failed"]);
    let junit =
        |shard| std::fs::read_to_string(project.path(&format!("viewproof-out/junit-{shard}-of-2.xml")));
    let (first, second) = (junit(1)?, junit(2)?);
    assert!(
        first.contains("a.toml") && first.contains("c&lt;&amp;.toml") && first.contains("<failure"),
        "{first}"
    );
    assert!(
        second.contains("b.toml") && second.contains("d.toml") && !second.contains("<failure"),
        "{second}"
    );
    project.run_headless("check . --shard 5/9").exits(2, &["nothing to check"]);
    Ok(())
}

fn the_page_has_the_review_s_guards() -> Outcome {
    let (project, _) = captured()?;
    let server = Server::of(&mut project.headless("inspect frame.vpcap"))?;
    let (own, token) = server.address();
    assert_eq!(server.ask("GET", "passes")?.0, "200");
    assert_eq!(server.send("GET /passes", own, None)?.0, "403");
    assert_eq!(server.send(&format!("GET /{token}passes"), "elsewhere.example", None)?.0, "403");
    assert_eq!(server.send(&format!("POST /{token}done"), own, Some("elsewhere.example"))?.0, "403");
    for route in [
        "pass/8",
        "pass/7/surface/99,0,0,0/-/picture/after/0",
        "pass/7/history/999/0",
        "pass/7/vertex/1/0/0",
        "pass/7/surface/0,0,0,0/-/picture/../0",
        "pass/7/both",
        "old/",
    ] {
        assert_eq!(server.ask("GET", route)?.0, "404", "{route}");
    }
    Ok(())
}

fn the_page_leads_from_a_pixel_to_its_shader() -> Outcome {
    let (project, _) = captured()?;
    let mut server = Server::of(&mut project.command("inspect frame.vpcap"))?;
    let mut page = Browser::open(&server.url)?;
    page.wait_for_text("#title", "7 tone map");
    page.type_keys("k");
    page.wait_for_text("#legend", "Rgba16Float");
    page.drag("#alone-pane canvas", [0.555, 0.57], [0.555, 0.57]);
    ["culled", "drawn", "after blending"].into_iter().for_each(|words| page.wait_for_text("#history", words));
    page.wait_for_text("#shader", "highlight = ");
    page.wait_for_text("#call", "shadow_bias");
    page.screenshot("inspect-fragment.png")?;
    page.click("#history .vertex", 1);
    page.wait_for_text("#shader", "turned = ");
    // The pixel is followed into the pass before, and a reload keeps both.
    page.type_keys("k2");
    page.wait_for_text("#title", "5 lighting");
    page.wait_for_text("#before-pane figcaption", "Before");
    page.reload();
    page.wait_for_text("#title", "5 lighting");
    page.wait_for_text("#history", "draw 0");
    page.wait_for_text("#progress", "Judged on");
    page.type_keys("3");
    page.wait_for_text("#verdict-pane figcaption", "tight");
    page.screenshot("inspect-verdict.png")?;
    page.type_keys("k1");
    page.wait_for_text("#legend", "shadow map");
    page.wait_for_text("#alone-pane figcaption", "After");
    page.screenshot("inspect-depth.png")?;
    assert_eq!(page.text("#message"), "");
    page.click("#done", 1);
    assert!(server.process.0.wait()?.success());
    Ok(())
}

/// It prints how long each click takes, from the mouse to the shader's values.
fn the_page_answers_on_bevy_s_frame() -> Outcome {
    let project = Project::new();
    let server = Server::of(project.command("inspect").arg(std::env::var(BEVY)?))?;
    let mut page = Browser::open(&server.url)?;
    page.wait_until("document.querySelector('#alone-pane canvas') != null");
    for label in ["main_opaque_pass_3d", "tonemapping"] {
        let started = Instant::now();
        page.eval(&format!(
            "[...document.querySelectorAll('#list a')].findLast(item => item.innerText.includes({label:?})).click()"
        ));
        page.wait_for_text("#title", label);
        page.wait_until("document.body.ariaBusy == 'false'");
        println!("{label} is shown after {:?}", started.elapsed());
        for point in [[0.5, 0.45], [0.2, 0.5], [0.8, 0.52], [0.5, 0.62]] {
            page.eval("shader.replaceChildren()");
            let started = Instant::now();
            page.drag("#alone-pane canvas", point, point);
            page.wait_for_text("#shader", "return");
            println!("  a click at {point:?} is answered after {:?}", started.elapsed());
        }
        page.screenshot(&format!("inspect-{label}.png"))?;
    }
    assert_eq!(page.text("#message"), "");
    Ok(())
}
