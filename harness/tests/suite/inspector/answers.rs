//! Each job in the terminal, and in `--json`.

use serde_json::{Value, json};

use super::{plaza, workshop};
use crate::support::project::Project;
use crate::support::{Outcome, always};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        a_dispatch_is_shown_as_it_ran,
        a_fragment_shows_a_sample_that_was_drawn_and_its_slot,
        a_texture_is_shown_with_what_wrote_it,
        a_buffer_is_shown_before_and_after_with_its_padding,
        a_part_that_does_not_exist_is_refused,
        two_captures_differ_in_an_override_a_vertex_and_a_texel,
        an_upload_below_drawn_mip_levels_is_blamed,
        a_failure_opens_on_its_pass_and_pixel,
        two_captures_of_the_renderer_part_at_the_edit,
    ]
}

fn says(project: &Project, question: &str, phrases: &[&str]) {
    project.run(&format!("inspect {question}")).exits(0, phrases);
}

fn json_of(project: &Project, question: &str) -> Value {
    project.run(&format!("inspect {question} --json")).exits(0, &[]).json()
}

fn a_dispatch_is_shown_as_it_ran() -> Outcome {
    let project = workshop::project();
    says(&project, "workshop.vpcap --pass prepare", &["call 1 · fill · 2 × 1 × 1 workgroups, indirect"]);
    let phrases = [
        "cells[1].id: u32 = 7",
        "indirect_buffer.x: u32 = 2",
        "override GAIN = 3.0, from the pipeline",
        "override OFFSET = 3.5, its default",
        "override GAIN: f32 = 1.0;\n      │     → GAIN = 3.0",
        "stores in stamp at [4.0, 4.0]",
    ];
    says(&project, "workshop.vpcap --pass prepare --invocation 1,68", &phrases);
    assert_eq!(json_of(&project, "workshop.vpcap --pass prepare --call 0")["overrides"], json!([]));
    Ok(())
}

fn a_fragment_shows_a_sample_that_was_drawn_and_its_slot() -> Outcome {
    let project = workshop::project();
    let phrases = [
        "draws [2, 3]; below is sample 2",
        "shader gave      @location(1) (3.0,",
        "0.5 against 1.0",
        "→ own = 3.0",
    ];
    says(&project, "workshop.vpcap --pass samples --pixel 5,3", &phrases);
    let fragment =
        &json_of(&project, "workshop.vpcap --pass samples --pixel 5,3")["passes"][0]["fragments"][1];
    assert_eq!(
        (&fragment["slots"], &fragment["after"]["colors"][0]["values"][0]),
        (&json!([1]), &json!(3.0))
    );
    says(
        &project,
        "workshop.vpcap --pass samples",
        &["512 samples from (0, 0) to (15, 7): 256 rejected by depth or stencil, 256 drawn"],
    );

    says(
        &project,
        "workshop.vpcap --pass cutout --pixel 5,3",
        &["fragment 0 ran cut_out", "→ is_hole = false"],
    );
    says(&project, "workshop.vpcap --pass cutout", &["32 discarded, 96 drawn", "geometry [\"corners\"]"]);
    Ok(())
}

fn a_texture_is_shown_with_what_wrote_it() -> Outcome {
    let project = workshop::project();
    says(
        &project,
        "workshop.vpcap --textures",
        &["\"sky\" · R8Unorm · 4x4 · 6 faces", "16x16 · 3 levels · 2 layers"],
    );
    says(&project, "workshop.vpcap --texture tiles --level 1 --layer 1", &["texture.png"]);
    let picture = project.png("viewproof-out/texture.png");
    let index: u32 = 336 + 256 + 2 * 8 + 3;
    let level = (index * index / 7) as u8;
    assert_eq!((picture.dimensions(), picture.get_pixel(3, 2).0), ((8, 8), [level, level, level, 255]));
    says(
        &project,
        "workshop.vpcap --texture tiles --level 1 --layer 1 --pixel 3,2",
        &[&format!("after   ({level})")],
    );
    says(&project, "workshop.vpcap --pass samples --call 0", &["@location(1): none"]);
    let writer = "written by invocation (53, 0, 0) of dispatch 1 in pass 0 \"prepare\", at line 25, by way of a copy from \"stamp\"";
    says(&project, "workshop.vpcap --pass lookups --pixel 5,3", &["reads tiles at [", "level 1.44", writer]);
    let texel = json_of(&project, "workshop.vpcap --texture stamp --pass prepare --call 1 --pixel 5,3");
    assert_eq!([&texel["before"][0]["values"][0], &texel["after"][0]["values"][0]], [0.5, 53.0]);
    Ok(())
}

fn a_buffer_is_shown_before_and_after_with_its_padding() -> Outcome {
    let project = workshop::project();
    let phrases = [
        "+3200   cells[100].id: u32",
        "+3204   padding = ab ab ab",
        "→ (84.5, 84.5, 84.5)",
        "it goes on at cells+",
    ];
    says(&project, "workshop.vpcap --pass prepare --call 1 --buffer cells[100]", &phrases);
    says(
        &project,
        "workshop.vpcap --pass 0 --call 1 --buffer cells[100].place",
        &["by invocation (27, 0, 0) of dispatch 1"],
    );
    let rows =
        &json_of(&project, "workshop.vpcap --pass cutout --call 0 --buffer vertex_buffer_0[2]")["rows"];
    assert_eq!([&rows[0]["name"], &rows[0]["value"]], ["vertex_buffer_0[2].corner", "(-1.0, 3.0)"]);
    Ok(())
}

fn a_part_that_does_not_exist_is_refused() -> Outcome {
    let project = workshop::project();
    for (question, words) in [
        ("--texture moon", "there is no texture \"moon\""),
        ("--texture sky --layer 6", "has no layer 6"),
        ("--texture sky --level 1", "has no level 1"),
        ("--texture sky --stencil", "has no stencil"),
        ("--texture sky --pixel 4,0", "has no texel (4, 0)"),
        ("--texture sky --pass 0 --call 4294967295", "has no call 4294967295"),
        ("--pass 0 --call 1 --buffer stamp", "has no buffer \"stamp\""),
        ("--pass 0 --call 1 --buffer cells[128]", "`cells` has no element 128: it has 128"),
        ("--pass 0 --call 1 --buffer cells[3].size", "`cells[3]` has no member `size`: it has id, place"),
        ("--pass 0 --call 1 --buffer cells+4096", "has no byte 4096"),
        ("--pass 0 --call 1 --pixel 0,0", "give --texture too"),
        ("missing.vpcap --list", "missing.vpcap"),
    ] {
        project.run(&format!("inspect workshop.vpcap {question}")).exits(2, &[words]);
    }
    Ok(())
}

fn two_captures_differ_in_an_override_a_vertex_and_a_texel() -> Outcome {
    let project = workshop::project();
    let both = |question: &str, phrases: &[&str]| {
        says(&project, &format!("workshop.vpcap edited.vpcap {question}"), phrases)
    };
    both("--list", &["pass \"prepare\" changed first, in its shader (fill)", "start with: --pass 0"]);
    both("--pass prepare", &["override: GAIN · call 1\n    old  3.0\n    new  5.0", "override: OFFSET"]);
    both(
        "--pass prepare --invocation 1,9",
        &["they part at `GAIN`, in line 1", "≠ scaled\n      │         old  27.0"],
    );
    both("--pass prepare --call 1 --buffer cells[126].place", &["→ (6.5, 6.5, 6.5)\n    new"]);
    both("--pass prepare", &["its results first differ at cells[0].place · call 1\n    old  (384.5, "]);
    both("--pass prepare --call 1 --buffer cells[0]", &["  padding = ab ab"]);
    both(
        "--pass cutout",
        &["vertex: vertex_buffer_0[2].corner · call 0\n    old  (-1.0, 3.0)\n    new  (-1.0, 2.0)"],
    );
    both("--pass lookups", &["texel: \"tiles\", level 1, layer 1 as `tiles`: texel (3, 2) · call 0"]);
    // Only the old triangle covers this corner.
    both(
        "--pass lookups --pixel 15,0",
        &["the new vertex 2 of instance 0 of draw 0", "they part at `corner`"],
    );
    both(
        "--pass lookups --texture tiles --level 1 --layer 1 --pixel 3,2",
        &["old: texel (3, 2)", "new: texel (3, 2)"],
    );
    says(
        &project,
        "workshop.vpcap workshop.vpcap --list",
        &["the two have the same results", "the same in both: 4"],
    );
    Ok(())
}

fn an_upload_below_drawn_mip_levels_is_blamed() -> Outcome {
    let project = Project::new();
    for (file, grey) in [("old.vpcap", 10), ("new.vpcap", 200)] {
        workshop::draw_mip_level(grey).save_capture(project.path(file))?;
    }
    says(&project, "old.vpcap new.vpcap --list", &["changed first, in its inputs (`texture`)"]);
    Ok(())
}

fn a_failure_opens_on_its_pass_and_pixel() -> Outcome {
    let project = plaza::project();
    for (bug, label) in [("ambient", "camera 0: forward"), ("bias", "sun: shadow map")] {
        let list = json_of(&project, &format!("{bug}.vpcap"));
        let opening = &list["opening"];
        assert_eq!(list["passes"][opening["pass"].as_u64().ok_or("it opens")? as usize]["label"], label);
        // The texel that the picture's pixel is followed to must be one that the bug has changed.
        let texel = format!(
            "--pass {} --texture {} --pixel {},{}",
            opening["pass"], opening["surface"]["texture"], opening["pixel"][0], opening["pixel"][1]
        );
        let texels = json_of(&project, &format!("good.vpcap {bug}.vpcap {texel}"));
        assert_ne!(texels["old"]["after"], texels["new"]["after"], "{bug}");
    }
    Ok(())
}

fn two_captures_of_the_renderer_part_at_the_edit() -> Outcome {
    let project = plaza::project();
    for (files, label, change, parting) in [
        (
            "good.vpcap fog.vpcap",
            "camera 0: fog",
            "field: world.fog_density",
            "they part at `world.fog_density`",
        ),
        ("good.vpcap bias.vpcap", "sun: shadow map", "state: depth bias", "each value is the same in both"),
        (
            "still.vpcap moved.vpcap",
            "sun: shadow map",
            "field: instances[2].position",
            "they part at `instances[index]`",
        ),
    ] {
        let list = json_of(&project, files);
        let blame = format!("pass {label:?} changed first");
        assert!(list["cause"].as_str().is_some_and(|cause| cause.starts_with(&blame)), "{}", list["cause"]);
        let opening = &list["opening"];
        let pair = list["pairs"].as_array().into_iter().flatten().find(|pair| pair["new"] == opening["pass"]);
        assert_eq!(pair.map(|pair| &pair["label"]), Some(&json!(label)), "{list}");
        let question = format!(
            "{files} --pass {} --pixel {},{}",
            opening["pass"], opening["pixel"][0], opening["pixel"][1]
        );
        says(&project, &question, &[change, parting]);
    }
    Ok(())
}
