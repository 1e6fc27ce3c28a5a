//! Shader packs, shadows, and users' own WGSL.

use viewproof::check::Lockstep;
use viewproof::engine::Problem;
use viewproof::output::WhenFull;
use viewproof::shaders::{ShaderPack, ShaderSource};
use viewproof::{Run, Scene};

use crate::support::late::Late;
use crate::support::project::Project;
use crate::support::scenes::{event, middle, pixel, play, play_in, square, view};
use crate::support::stage::{Stage, booth};
use crate::support::{On, Outcome, always, on_both, open_gpu};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![
        a_pack_shades_its_own_view_and_not_its_hud,
        the_sun_casts_shadows_in_every_cascade,
        a_failed_build_keeps_the_last_good_program,
        a_users_shader_is_judged,
        a_shader_may_end_its_lines_in_any_way,
    ];
    trials.extend(on_both![false; a_users_shader_runs_from_a_scene_file]);
    trials.extend(always![
        setting_the_same_fog_builds_one_pipeline,
        verify_holds_a_picture_to_a_users_shader,
        an_effect_that_never_ends_names_its_line,
    ]);
    trials
}

const TINT: &str = "#pragma variant 4 GREEN\nfn effect(pixel: vec2i) -> vec4f {\n    return source(pixel) + vec4f(0.0, GREEN, seconds(), 0.0);\n}\n";

fn a_shader_may_end_its_lines_in_any_way(on: On) -> Outcome {
    let project = Project::new();
    let pack = "[[shader_pack]]\nname = 'tint'\nshader = 'tint.wgsl'\nvariants = { GREEN = 1 }\n";
    let scene = view("main", 0, "shader_pack = 'tint'") + pack;
    for ending in ["\r", "\r\n", "\u{b}", "\u{c}", "\u{85}", "\u{2028}", "\u{2029}"] {
        let source = format!("// It adds green.\n{TINT}").replace('\n', ending);
        project.write("tint.wgsl", &source);
        on.assert_color(middle(&play_in(on, &project.path(""), &scene)?[0], "main"), [0, 255, 0]);
        project.write("tint.wgsl", source.replace("seconds", "minutes"));
        let error = play_in(on, &project.path(""), &scene).err().ok_or("there is no such function")?;
        assert!(error.to_string().contains("tint.wgsl, line 4"), "{ending:?}: {error}");
    }
    Ok(())
}

fn a_pack_shades_its_own_view_and_not_its_hud(on: On) -> Outcome {
    let packs = [
        ("main", "grade = { saturation = 0, gain = [1, 2, 0], lift = [0, 0, 0.5] }", [106, 146, 188]),
        ("unlit", "variants = { NO_LIGHT = 1 }", [255, 0, 0]),
        ("bare", "variants = { NO_TEXTURES = 1 }", [214, 0, 0]),
        ("foggy", "fog = 'linear'", [0, 0, 255]),
        ("plain", "", [214, 0, 0]),
    ];
    let mut text = square("wall", 0, "color = [1, 0, 0]\nposition = [0, 0, -40]").replace("unlit = true", "");
    text += &square("dark", 1, "texture = 'view:plain'\ncolor = [0, 1, 0]");
    text += "[[canvas]]\nitem = [{ size = [1, 1], color = [1, 0, 0] }]\n";
    for (name, keys, _) in packs {
        text += &format!("[[shader_pack]]\nname = '{name}'\n{keys}\n");
        text +=
            &view(name, 0, &format!("shader_pack = '{name}'\nrender_distance = 2\nfog_color = [0, 0, 1]"));
    }
    let frame = play(on, &(text + &view("painted", 1, "") + &view("unpainted", 1, "shader_pack = 'bare'")))?
        .remove(0);
    // The wall gets 0.674 of the light, whose luminance in red is 0.143.
    for (name, _, color) in packs {
        on.assert_color(middle(&frame, name), color);
    }
    on.assert_color(pixel(&frame, "main", [0, 0]), [255, 0, 0]);
    assert_eq!(
        [middle(&frame, "painted"), middle(&frame, "unpainted")],
        [Some([0, 0, 0, 255]), Some([0, 255, 0, 255])]
    );
    Ok(())
}

fn the_sun_casts_shadows_in_every_cascade(on: On) -> Outcome {
    // The sun is at 45 degrees to the right, so a roof that is out of view shades the wall's left half.
    for (distance, shaded) in [(2, 149), (12, 149), (35, 149), (45, 230)] {
        let wall =
            square("wall", 0, &format!("position = [0, 0, {}]", 1 - distance)).replace("unlit = true", "");
        let roof = square("roof", 0, &format!("position = [9, 0, {}]", 11 - distance));
        let pack = "[[shader_pack]]\nname = 'sun'\nshadows = { distance = 40, resolution = 512 }\n";
        let frame = play(
            on,
            &format!(
                "light = {{ direction = [1, 0, 1] }}\n{wall}{roof}{pack}{}",
                view("main", 0, "shader_pack = 'sun'")
            ),
        )?
        .remove(0);
        on.assert_color(pixel(&frame, "main", [2, 4]), [shaded; 3]);
        on.assert_color(pixel(&frame, "main", [5, 4]), [230; 3]);
    }
    Ok(())
}

fn setting_the_same_fog_builds_one_pipeline() -> Outcome {
    let mut text = format!("frames = 1002\n{}{}", square("wall", 0, ""), view("main", 0, ""));
    text.extend((2..=1001).map(|frame| event(frame, "view = 'main'\nset = { fog = 'linear' }")));
    let (scene, mut gpu) = (
        Scene::from_toml(&(text + &event(1002, "view = 'main'\nset = { fog = 'exponential' }")), ".")?,
        open_gpu()?,
    );
    let (mut run, mut built) = (Run::new(&scene).discarding(), Vec::new());
    for _ in 0..scene.frames() {
        run.next_frame(&mut gpu)?;
        built.push(gpu.pipelines_built());
    }
    assert_eq!([built[1], built[1000], built[1001]], [built[0] + 1, built[0] + 1, built[0] + 2]);
    Ok(())
}

fn a_failed_build_keeps_the_last_good_program(on: On) -> Outcome {
    let mut stage = Stage::new(on, 0)?;
    let view = stage.view("view", booth(0))?;
    let (log, broken) = (stage.watch(view, WhenFull::Wait)?, TINT.replace("source(", "sauce("));
    for (text, green, expected, fails) in [
        (&*broken, 1, 0, true),
        (TINT, 1, 255, false),
        (&broken, 0, 255, true),
        (&broken, 0, 255, false),
        (TINT, 0, 0, false),
    ] {
        let mut pack = ShaderPack::default();
        (pack.shader, pack.variants) =
            (Some(ShaderSource::parse("tint.wgsl", text)?.into()), [("GREEN".into(), green)].into());
        stage.engine.set_shader_pack(view, pack)?;
        stage.frame()?;
        stage.flush()?;
        let problems: Vec<String> = stage.engine.take_problems().iter().map(Problem::to_string).collect();
        assert_eq!(problems.len(), usize::from(fails), "{problems:?}");
        assert!(
            problems.iter().all(|problem| problem.contains("tint.wgsl, line 3") && problem.contains("sauce")),
            "{problems:?}"
        );
        assert_eq!(log.pictures()[0].pixels()[0][1], expected);
    }
    stage.end()
}

fn tinted() -> Project {
    let pack = "frames = 2\nfps = 2\n[[shader_pack]]\nname = 'tint'\nshader = 'tint.wgsl'\nvariants = { GREEN = 1 }\n";
    let project = Project::with_scene(&(pack.to_owned() + &view("main", 0, "shader_pack = 'tint'")));
    project.write("tint.wgsl", TINT);
    project
}

fn verify_holds_a_picture_to_a_users_shader() -> Outcome {
    let project = tinted();
    project.run_headless("render scene.toml --out out").exits(0, &[]);
    project.run_headless("verify scene.toml out/main/00002.png --frame 2").exits(0, &[]);
    project.run_headless("verify scene.toml out/main/00001.png --frame 2").exits(1, &[]);

    project.write("tint.wgsl", TINT.replace("GREEN,", "dpdx(f32(pixel.x)),"));
    project.run_headless("verify scene.toml out/main/00001.png").exits(0, &[]);
    project.write("tint.wgsl", TINT.replace("GREEN,", "dpdy(f32(pixel.x)),"));
    project.run_headless("verify scene.toml out/main/00001.png").exits(1, &[]);
    Ok(())
}

/// Each operation that the verdict bounds, over a picture with an edge in it.
fn a_users_shader_is_judged(on: On) -> Outcome {
    let project = Project::new();
    let pack = "size = [64, 48]\nshader_pack = 'own'\n[[shader_pack]]\nname = 'own'\nshader = 'own.wgsl'";
    let scene =
        square("wall", 0, "color = [0.9, 0.4, 0.1]\nposition = [0.7, 0.5, 0]") + &view("main", 0, pack);
    for color in [
        "here.rgb * (1 - length(uv - 0.5))",
        "vec3(sin(9 * uv.x), cos(5 * uv.y), tan(uv.x)) / 2 + 0.5",
        "pow(vec3(uv, here.r), vec3(2.2)) + exp(-3 * uv.x) * log(1 + uv.y)",
        "mix(here.rgb, source(pixel + vec2(2, 1)).gbr, smoothstep(0.2, 0.8, uv.x))",
        "vec3(atan2(uv.y - 0.5, uv.x - 0.5) / 7 + 0.5, asin(uv.x) / 2, tanh(uv.y))",
        "vec3(fract(3.3 * uv.x), uv.y % 0.3, step(0.41, uv.x)) * inverseSqrt(1 + uv.x)",
        "blurred(pixel)",
        "vec3(fwidth(here.r), 20 * dpdx(uv.x * uv.x), 20 * dpdyFine(uv.y))",
    ] {
        let text = format!(
            "fn blurred(at: vec2i) -> vec3f {{
                var sum = vec3f();
                for (var n = -2; n <= 2; n++) {{ if (at.y + n) % 3 != 0 {{ sum += source(at + n).rgb; }} }}
                return sum / 5;
            }}
            fn effect(pixel: vec2i) -> vec4f {{
                let uv = (vec2f(pixel) + 0.5) / vec2f(size());
                let here = source(pixel);
                return vec4({color}, 1);
            }}"
        );
        project.write("own.wgsl", text);
        let (scene, mut backend) = (Scene::from_toml(&scene, project.path(""))?, Late::new(on, 0)?);
        let judged = Lockstep::new(&scene, &mut backend, on.profile()).next_frame()?.1.remove(0);
        assert_eq!(judged.failure(), None, "{color}");
        assert!(judged.verdict.tight_fraction() > 0.9, "{color}: {}", judged.verdict);
    }
    Ok(())
}

fn an_effect_that_never_ends_names_its_line() -> Outcome {
    let project = tinted();
    project.write("tint.wgsl", TINT.replace("    return", "    while pixel.x >= 0 {}\n    return"));
    project.run_headless("render scene.toml").exits(2, &["tint.wgsl, line 3", "had not ended"]);
    Ok(())
}

fn a_users_shader_runs_from_a_scene_file(on: On) -> Outcome {
    let (project, render) = (tinted(), format!("render scene.toml --backend {} --out out", on.name()));
    project.run(&render).exits(0, &[]);
    on.assert_color(Some(project.png("out/main/00002.png")[(4, 4)].0), [0, 255, 188]);
    project.write("tint.wgsl", TINT.replace("0.0);", "0.0)"));
    project.run(&render).exits(2, &["tint.wgsl, line 4"]);
    for broken in [TINT.replace('}', ""), TINT.replace("fn effect", "fn tint")] {
        project.write("tint.wgsl", broken);
        let ran = project.run(&render).exits(2, &["must define `fn effect("]);
        assert!(!ran.stderr.contains("custom_") && !ran.stderr.contains("Shader '"), "{}", ran.stderr);
    }
    Ok(())
}
