//! Bugs that are planted in the renderer from outside, each in another pass, and edits that do no harm.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use viewproof_device::snapshot::{Taken, failure};
use viewproof_device::{Allowance, TestGpu};

use crate::player::{CHECKED_FRAMES, Player, SMALL, Setup};
use crate::renderer::demo::Demo;
use crate::wgpu;

/// What an edit changes in its pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Shader,
    /// The pipeline's fixed state, or what is set on the pass, such as a blend constant.
    State,
    /// The contents of a buffer or a texture that the host wrote.
    Inputs,
}

pub struct Edit {
    pub name: &'static str,
    /// The label of the first pass that the edit changes, at the size `SMALL`. For a bug, it is the pass to blame.
    pub pass: &'static str,
    pub cause: Cause,
    pub apply: fn(&mut Setup),
}

/// Each changes the composed picture, at every one of `CHECKED_FRAMES`.
pub const BUGS: &[Edit] = &[
    Edit {
        name: "gravity is too weak",
        pass: "particle simulation",
        cause: Cause::Shader,
        apply: |setup| {
            replace(&mut setup.shaders.particle_simulation, "vec3(0.0, -5.0, 0.0)", "vec3(0.0, -3.0, 0.0)")
        },
    },
    // Every view culls with this shader, and the sun is the first.
    Edit {
        name: "a draw has half of its mesh's triangles",
        pass: "sun: cull",
        cause: Cause::Shader,
        apply: |setup| {
            replace(&mut setup.shaders.cull, "(mesh.index_count, 1u,", "(mesh.index_count / 6u * 3u, 1u,")
        },
    },
    Edit {
        name: "the shadow bias has the wrong sign",
        pass: "sun: shadow map",
        cause: Cause::State,
        apply: |setup| setup.settings.shadow_bias.slope_scale *= -1.0,
    },
    Edit {
        name: "the prepass lifts the tops of columns",
        pass: "camera 0: depth prepass",
        cause: Cause::Shader,
        apply: |setup| {
            let lifted = "vec4(in_world + vec3(0.0, 0.1 * step(2.0, in_world.y), 0.0), 1.0)";
            replace(&mut setup.shaders.prepass, "vec4(in_world, 1.0)", lifted);
        },
    },
    Edit {
        name: "a squared distance is held to a plain radius",
        pass: "camera 0: light culling",
        cause: Cause::Shader,
        apply: |setup| {
            replace(&mut setup.shaders.light_culling, "<= light.radius * light.radius", "<= light.radius")
        },
    },
    Edit {
        name: "the ambient light is upside down",
        pass: "camera 0: forward",
        cause: Cause::Shader,
        apply: |setup| {
            replace(
                &mut setup.shaders.forward,
                "0.5 + 0.5 * surface.normal.y",
                "0.5 - 0.5 * surface.normal.y",
            )
        },
    },
    Edit {
        name: "the sun's halo is too wide",
        pass: "camera 0: sky",
        cause: Cause::Shader,
        apply: |setup| replace(&mut setup.shaders.sky, "exp(-14.0 * from_sun)", "exp(-1.4 * from_sun)"),
    },
    // The density lies in the world's uniform, which earlier passes bind too. Only the fog reads that field.
    Edit {
        name: "the fog is too dense",
        pass: "camera 0: fog",
        cause: Cause::Inputs,
        apply: |setup| setup.settings.fog_density *= 2.0,
    },
    Edit {
        name: "lines test depth as if it were not reversed",
        pass: "camera 0: lines",
        cause: Cause::State,
        apply: |setup| setup.settings.line_depth_compare = wgpu::CompareFunction::LessEqual,
    },
    Edit {
        name: "TAA reads the next pixel",
        pass: "camera 0: taa",
        cause: Cause::Shader,
        apply: |setup| {
            replace(&mut setup.shaders.taa, "load_frame(pixel);", "load_frame(pixel + vec2(1, 0));")
        },
    },
    Edit {
        name: "particles are not blended",
        pass: "camera 0: particles",
        cause: Cause::State,
        apply: |setup| setup.settings.particle_blend = wgpu::BlendState::REPLACE,
    },
    Edit {
        name: "everything blooms",
        pass: "camera 0: bloom prefilter",
        cause: Cause::Inputs,
        apply: |setup| setup.settings.bloom_threshold = 0.0,
    },
    // The prefilter has the same shader module, but does not call this entry point.
    Edit {
        name: "the bloom drifts as it is downsampled",
        pass: "camera 0: bloom down 1",
        cause: Cause::Shader,
        apply: |setup| replace(&mut setup.shaders.bloom, "tap(in.uv, vec2(0.0))", "tap(in.uv, vec2(2.0))"),
    },
    Edit {
        name: "the bloom scatters too far",
        pass: "camera 0: bloom up 4",
        cause: Cause::State,
        apply: |setup| setup.settings.bloom_scatter = 0.9,
    },
    Edit {
        name: "the colour table is washed out",
        pass: "camera 0: tone map",
        cause: Cause::Inputs,
        apply: |setup| setup.settings.saturation = 0.7,
    },
    Edit {
        name: "the minimap swaps red and blue",
        pass: "minimap: terrain",
        cause: Cause::Shader,
        apply: |setup| replace(&mut setup.shaders.minimap, "vec4(in.color, 1.0)", "vec4(in.color.bgr, 1.0)"),
    },
    Edit {
        name: "the markers are mirrored",
        pass: "minimap: markers",
        cause: Cause::Shader,
        apply: |setup| {
            replace(&mut setup.shaders.minimap_markers, "center.xy + corner", "center.yx + corner")
        },
    },
    Edit {
        name: "borders are a pixel too wide",
        pass: "compose",
        cause: Cause::Shader,
        apply: |setup| replace(&mut setup.shaders.compose, "< placement.border", "<= placement.border"),
    },
];

/// None changes the composed picture. Each can be applied together with any other, and with any bug.
pub const HARMLESS_EDITS: &[Edit] = &[
    Edit {
        name: "a comment moves every line of the shared text",
        pass: "sun: cull",
        cause: Cause::Shader,
        apply: |setup| {
            replace(&mut setup.shaders.common, "const TILE_SIZE", "// In pixels.\nconst TILE_SIZE")
        },
    },
    Edit {
        name: "a variable is renamed",
        pass: "particle simulation",
        cause: Cause::Shader,
        apply: |setup| replace(&mut setup.shaders.particle_simulation, "outwards", "spread"),
    },
    // The draw lists change, and the added draws lie outside their views.
    Edit {
        name: "culling keeps more instances",
        pass: "sun: cull",
        cause: Cause::Shader,
        apply: |setup| replace(&mut setup.shaders.cull, "< -radius", "< -4.0 * radius"),
    },
    // The tiles' masks change, and the added lights give exactly nothing.
    Edit {
        name: "tiles keep more lights",
        pass: "camera 0: light culling",
        cause: Cause::Shader,
        apply: |setup| {
            replace(
                &mut setup.shaders.light_culling,
                "clamp(center, low, high)",
                "clamp(center, low - 1.0, high + 1.0)",
            )
        },
    },
    // The lit texture changes, in a channel that nothing reads.
    Edit {
        name: "the forward pass writes another alpha",
        pass: "camera 0: forward",
        cause: Cause::Shader,
        apply: |setup| replace(&mut setup.shaders.forward, "vec3(1000.0)), 1.0)", "vec3(1000.0)), 0.5)"),
    },
    Edit {
        name: "particles leave alpha alone",
        pass: "camera 0: particles",
        cause: Cause::State,
        apply: |setup| setup.settings.particle_blend.alpha.src_factor = wgpu::BlendFactor::Zero,
    },
];

fn replace(source: &mut String, old: &str, new: &str) {
    assert!(source.contains(old), "the shader no longer has `{old}`");
    *source = source.replace(old, new);
}

/// The demo's setup at the size `SMALL`, after these edits.
pub fn edited<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Setup {
    let mut setup = Setup::of(Demo::new(SMALL));
    for edit in edits {
        (edit.apply)(&mut setup);
    }
    setup
}

/// Returns the file of each checked frame's snapshot, which is made as `assert_picture_snapshot!` makes it.
fn checked_snapshots(setup: &Setup) -> [Vec<u8>; 4] {
    let gpu = TestGpu::reference();
    let mut player = Player::with(&gpu, Demo::new(SMALL), setup);
    CHECKED_FRAMES.map(|frame| Taken::beside(&player.play_to(frame), None, String::new()).png.clone())
}

static APPROVED: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| checked_snapshots(&edited([])));

/// Returns the cause that each checked frame's snapshot gives, if it fails.
fn causes(setup: &Setup) -> Vec<Option<String>> {
    let failures =
        APPROVED.iter().zip(checked_snapshots(setup)).map(|(old, new)| failure(old, &new, Allowance::NONE));
    failures.map(|message| Some(message?.lines().last()?.into())).collect()
}

impl Edit {
    fn blame(&self) -> String {
        let kind = match self.cause {
            Cause::Shader => "shader",
            Cause::State => "state",
            Cause::Inputs => "inputs",
        };
        format!("pass {:?} changed first, in its {kind} (", self.pass)
    }
}

#[test]
fn each_bug_is_blamed_on_its_own_pass_alone() {
    for bug in BUGS {
        for (frame, cause) in CHECKED_FRAMES.into_iter().zip(causes(&edited([bug]))) {
            let cause = cause.unwrap_or_else(|| panic!("{}: frame {frame} passes", bug.name));
            let names_nothing_else =
                cause.matches("pass \"").count() == 1 && cause.matches("in its").count() == 1;
            assert!(
                cause.starts_with(&bug.blame()) && names_nothing_else,
                "{}, frame {frame}: {cause}",
                bug.name
            );
        }
    }
}

#[test]
fn each_bug_is_still_named_after_the_harmless_edits() {
    for bug in BUGS {
        for (frame, cause) in
            CHECKED_FRAMES.into_iter().zip(causes(&edited(HARMLESS_EDITS.iter().chain([bug]))))
        {
            let cause = cause.unwrap_or_else(|| panic!("{}: frame {frame} passes", bug.name));
            let is_named = |edit: &Edit| cause.contains(&format!("pass {:?} changed", edit.pass));
            // A pass that only a harmless edit has changed may be named too, but never in the bug's place.
            // An edit of one view's shader is also one of every other view's.
            let kind = |label: &str| label.rsplit(": ").next().unwrap_or_default().to_owned();
            let edited = BTreeSet::from_iter(HARMLESS_EDITS.iter().chain([bug]).map(|edit| kind(edit.pass)));
            let mut named = cause.split('"').skip(1).step_by(2);
            assert!(is_named(bug), "{}, frame {frame}: {cause}", bug.name);
            assert!(named.all(|label| edited.contains(&kind(label))), "{}, frame {frame}: {cause}", bug.name);
        }
    }
}

#[test]
fn no_harmless_edit_changes_a_checked_frame() {
    for edit in HARMLESS_EDITS {
        assert_eq!(causes(&edited([edit])), [None, None, None, None], "{}", edit.name);
    }
}

#[test]
fn each_edit_names_a_real_pass_and_changes_what_it_says() {
    let gpu = TestGpu::reference();
    Player::new(&gpu, Demo::new(SMALL)).step();
    let passes = gpu.report().cost.passes;
    let right = edited([]);
    for edit in BUGS.iter().chain(HARMLESS_EDITS) {
        assert!(passes.iter().any(|pass| pass.label == edit.pass), "{}", edit.name);
        let setup = edited([edit]);
        assert_eq!(setup.shaders != right.shaders, edit.cause == Cause::Shader, "{}", edit.name);
        assert_eq!(setup.settings != right.settings, edit.cause != Cause::Shader, "{}", edit.name);
    }
}

#[test]
fn each_bug_has_its_own_pass_and_can_follow_the_harmless_edits() {
    let harmless = edited(HARMLESS_EDITS);
    for (index, bug) in BUGS.iter().enumerate() {
        assert!(BUGS[..index].iter().all(|earlier| earlier.pass != bug.pass), "{}", bug.name);
        assert!(edited(HARMLESS_EDITS.iter().chain([bug])) != harmless, "{}", bug.name);
    }
}
