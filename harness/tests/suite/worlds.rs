//! Each view's own world: isolation, readiness, packs, quality and entities.

use std::time::Duration;

use viewproof::output::Picture;
use viewproof::stream::Update;
use viewproof::world::Reply;
use viewproof::{Reference, Run, Scene, SceneFrame, Size, files};

use crate::support::lagging::Lagging;
use crate::support::project::Project;
use crate::support::scenes::{entity, event, floor, map, middle, play, play_in, story};
use crate::support::{On, Outcome, always, fixtures, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![
        each_remote_camera_equals_itself_alone,
        packs_stack_for_each_view_and_share_an_atlas,
        chunk_borders_never_crack
    ];
    trials.extend(always![
        frames_are_the_same_at_any_latency,
        a_view_that_is_never_ready_names_what_it_lacks,
        each_quality_setting_is_the_views_own,
        render_distance_ends_the_world_at_a_chunk_border,
        entities_glide_ride_wear_and_are_leashed,
        a_camera_follows_an_entity_that_it_has_not_been_sent,
    ]);
    trials
}

fn pictures(frames: &[SceneFrame], view: &str) -> Vec<Option<Picture>> {
    frames.iter().map(|frame| frame.picture(view).cloned()).collect()
}

fn each_remote_camera_equals_itself_alone(on: On) -> Outcome {
    let text = std::fs::read_to_string(fixtures().join("remote-cameras.toml"))?;
    let (together, scene) = (play(on, &text)?, text.parse::<toml::Table>()?);
    let views = scene["view"].as_array().ok_or("it has views")?;
    assert_eq!((views.len(), together[0].views.len()), (4, 4));
    for view in views {
        let (mut alone, name) = (scene.clone(), view["name"].as_str().ok_or("it has a name")?);
        alone.insert("view".into(), vec![view.clone()].into());
        assert!(
            pictures(&play(on, &alone.to_string())?, name) == pictures(&together, name),
            "{name} differs"
        );
    }
    Ok(())
}

fn frames_are_the_same_at_any_latency() -> Outcome {
    let text = [
        "frames = 6\nfps = 10\n[world]\nseed = 2\n".into(),
        "[[view]]\nsize = [48, 32]\nrender_distance = 2\nvoxel_light = true\npath = [{ time = 0, position = [0, 60, 0], rotation = [0, -70, 0] }, \
         { time = 0.5, position = [40, 60, 0], rotation = [0, -70, 0] }]\n".into(),
        entity("ring", "position = [8, 50, -4]\nscale = 2"),
        event(2, "entity = 'ring'\nset = { position = [30, 50, -4] }"),
        event(4, "blocks = [{ from = [14, 45, -9], to = [34, 45, -2], block = 'planks' }]"),
    ]
    .concat();
    let (scene, expected) = (Scene::from_toml(&text, ".")?, pictures(&play(On::Reference, &text)?, "main"));
    for ticks in [0, 1, 7, 40] {
        let (views, mut backend) =
            (Lagging::serving(&scene, ticks)?.1.with_timeout(Duration::from_secs(60)), Reference::new());
        let mut run = Run::new(&scene).through(views);
        let frames = (0..6).map(|_| run.next_frame(&mut backend)).collect::<Result<Vec<_>, _>>()?;
        assert!(pictures(&frames, "main") == expected, "at a latency of {ticks} ticks");
    }
    Ok(())
}

fn a_view_that_is_never_ready_names_what_it_lacks() -> Outcome {
    let scene = Scene::from_toml(&format!("[world]\n{}", map("main", [0, 0], "")), ".")?;
    let (lagging, views) = Lagging::serving(&scene, 0)?;
    lagging.loses.set(|reply| matches!(reply, Reply::Camera(message) if matches!(message.update, Update::Snapshot { position, .. } if (position.x, position.z) == (2, -1))));
    let error = Run::new(&scene)
        .through(views.with_timeout(Duration::from_millis(500)))
        .next_frame(&mut Reference::new())
        .unwrap_err()
        .to_string();
    assert!(
        ["\"main\"", "never became ready", "1 of its chunks", "(2, -1)"]
            .iter()
            .all(|phrase| error.contains(phrase)),
        "{error}"
    );
    Ok(())
}

fn packs_stack_for_each_view_and_share_an_atlas(on: On) -> Outcome {
    let project = Project::new();
    for (path, color) in [
        ("red/blocks/lamp.png", [255, 0, 0, 255]),
        ("blue/blocks/lamp.png", [0, 0, 255, 255]),
        ("other/blocks/sand.png", [0, 255, 0, 255]),
    ] {
        project.write(path, files::png(&Picture::from_fn(Size::new(20, 20)?, |_, _| color))?);
    }
    let text = [
        "frames = 4\n[world]\nblocks = [{ from = [-9, 0, -9], to = [9, 0, 9], block = 'lamp' }]\n".into(),
        map("main", [0, 0], "packs = ['blue', 'red', 'other']"),
        map("twin", [1, 0], "packs = ['blue', 'red', 'other']\nleaves = 'fast'"),
        map("reversed", [0, 0], "packs = ['red', 'blue']"),
        map("plain", [0, 0], ""),
        event(2, "view = 'main'\naction = 'close'"),
        event(3, "view = 'twin'\nset = { packs = ['red', 'blue'] }"),
        event(4, "view = 'twin'\nset = { mip_levels = 1 }"),
    ]
    .concat();
    let frames = play_in(on, &project.path(""), &text)?;
    assert_eq!(
        ["main", "twin", "reversed", "plain"].map(|view| story(&frames, view)),
        ["r---", "rrbb", "bbbb", "????"]
    );

    let (scene, mut backend) = (Scene::from_toml(&text, project.path(""))?, Reference::new());
    let mut run = Run::new(&scene);
    for atlases in [3, 3, 2, 3] {
        run.next_frame(&mut backend)?;
        assert_eq!(run.remote_views().map(|views| views.loaded_atlases()), Some(atlases));
    }
    Ok(())
}

fn chunk_borders_never_crack(on: On) -> Outcome {
    // The eye is inside a hollow box that spans chunks, so any background is a crack.
    for x in [0, -520, 1_000_000_000] {
        let walls = format!(
            "{{ from = [{}, 1, -21], to = [{}, 40, 21], block = 'stone' }}, {{ from = [{}, 2, -20], to = [{}, 39, 20], block = 'air' }}",
            x - 21,
            x + 21,
            x - 20,
            x + 20
        );
        let mut text = format!("frames = 8\nbackground = [1, 0, 1]\n[world]\nblocks = [{walls}]\n");
        text += &format!(
            "[[view]]\nsize = [301, 203]\nposition = [{x}.37, 7.21, 0.13]\nfov = 100\nrender_distance = 2\nambient_occlusion = true\n"
        );
        text.extend((1..=8).map(|frame| {
            event(
                frame,
                &format!(
                    "view = 'main'\nset = {{ rotation = [{}, {}, 13] }}",
                    47 * frame,
                    19 * i64::from(frame) - 80
                ),
            )
        }));
        let frames = play(on, &text)?;
        assert_eq!(
            frames
                .iter()
                .flat_map(|frame| frame.views[0].picture.pixels())
                .filter(|pixel| **pixel == [255, 0, 255, 255])
                .count(),
            0,
            "at x = {x}"
        );
    }
    Ok(())
}

fn each_quality_setting_is_the_views_own() -> Outcome {
    let blocks = "{ from = [-9, 0, -9], to = [9, 0, 9], block = 'lamp', color = [1, 0, 0] }, { from = [-2, 1, -2], to = [1, 1, 1], block = 'leaves' }, \
        { from = [20, 0, -9], to = [40, 0, 9], color = [1, 1, 1] }, { from = [32, 1, -9], to = [32, 1, 9], color = [1, 1, 1] }, \
        { from = [20, 80, -9], to = [40, 80, 9], block = 'stone' }";
    let text = [
        format!("[world]\nblocks = [{blocks}]\n"),
        map("fancy", [0, 0], "size = [64, 64]"),
        map("fast", [0, 0], "size = [64, 64]\nleaves = 'fast'"),
        map("smooth", [0, 0], "size = [4, 4]\nleaves = 'fast'"),
        map("sharp", [0, 0], "size = [4, 4]\nleaves = 'fast'\nmip_levels = 0"),
        map("plain", [31, 0], ""),
        map("occluded", [31, 0], "ambient_occlusion = true"),
        map("shaded", [31, 0], "voxel_light = true"),
    ];
    let frame = play(On::Reference, &text.concat())?.remove(0);
    let picture = |view| frame.picture(view).expect("it drew");
    let holes = |view| picture(view).pixels().iter().filter(|pixel| **pixel == [255, 0, 0, 255]).count();
    assert!((800..1600).contains(&holes("fancy")) && holes("fast") == 0, "{} holes", holes("fancy"));
    assert_ne!(picture("smooth"), picture("sharp"));
    // Light from (1, 3, 2) gives an upward face 0.861.
    let row = |view| [0, 3, 4, 5].map(|x| picture(view).get(x, 4).map_or(0, |pixel| pixel[0]));
    assert_eq!([row("plain"), row("occluded")], [[239; 4], [239, 239, 225, 192]]);
    assert!(
        row("shaded").iter().all(|level| (40..200).contains(level)),
        "under a roof it is {:?}",
        row("shaded")
    );
    Ok(())
}

fn render_distance_ends_the_world_at_a_chunk_border() -> Outcome {
    let view = map("main", [8, 8], "size = [10, 10]")
        .replace("ortho_height = 4", "ortho_height = 160")
        .replace("[8, 70, 8]", "[0.01, 70, 0.01]");
    let text = format!("frames = 3\n[world]\nblocks = [{}]\n{view}", floor([1, 0, 0]));
    let changes = [
        event(2, "view = 'main'\nset = { render_distance = 4 }"),
        event(3, "view = 'main'\nset = { render_distance = 3 }"),
    ];
    let lit =
        |frame: &SceneFrame| frame.views[0].picture.pixels().iter().filter(|pixel| pixel[0] > 0).count();
    assert!(play(On::Reference, &(text + &changes.concat()))?.iter().map(lit).eq([25, 81, 49]));
    Ok(())
}

/// The columns and rows, each first to last, of what is lit.
fn extent(frame: &SceneFrame) -> Option<[u32; 4]> {
    let picture = frame.picture("main")?;
    let lit = (0..100 * 100)
        .map(|index| (index % 100, index / 100))
        .filter(|&(x, y)| picture.get(x, y) != Some([0, 0, 0, 255]));
    lit.map(|(x, y)| [x, x, y, y])
        .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].max(b[3])])
}

fn entities_glide_ride_wear_and_are_leashed() -> Outcome {
    // At 3 pixels a unit, a ring reaches 4 pixels each way.
    let text = [
        "frames = 10\nfps = 8\n[[view]]\nsize = [100, 100]\nposition = [0, 0, 9]\northo_height = 33.3333\nrender_distance = 2\n".into(),
        entity("horse", ""),
        entity("rider", "position = [500, 0, 0]"),
        entity("post", "position = [-10, 0, 20]"),
        event(2, "entity = 'horse'\nset = { position = [10, 0, 0] }"),
        event(4, "entity = 'rider'\nset = { rides = 'horse' }"),
        event(5, &format!("entity = 'rider'\nset = {{ equipment = {{ head = {:?} }} }}", fixtures().join("assets/ring.glb"))),
        event(6, "entity = 'horse'\nset = { leash = 'post' }"),
        event(7, "entity = 'post'\naction = 'remove'"),
        event(8, "entity = 'rider'\nset = { rides = false }"),
        event(9, "entity = 'horse'\nset = { scale = 2 }"),
        event(10, "entity = 'horse'\naction = 'remove'"),
    ];
    let extents: Vec<_> = play(On::Reference, &text.concat())?.iter().map(extent).collect();
    let expected = [[46, 53, 46, 53], [61, 68, 46, 53], [76, 83, 46, 53], [76, 83, 38, 53], [76, 83, 35, 53]];
    assert_eq!(extents[..5], expected.map(Some));
    assert!(
        extents[5].is_some_and(|[left, ..]| left < 60),
        "the leash runs towards a post behind the camera: {:?}",
        extents[5]
    );
    assert_eq!(extents[6..], [extents[4], extents[2], Some([72, 87, 42, 57]), None]);
    Ok(())
}

fn a_camera_follows_an_entity_that_it_has_not_been_sent() -> Outcome {
    let text = [
        "frames = 5\nfps = 8\n[[view]]\nsize = [9, 9]\nfollow = 'it'\noffset = [1, 0, 5]\nrotation = [0, 0, 0]\nrender_distance = 2\n".into(),
        entity("it", "position = [9000, 5, 0]"),
        event(2, "entity = 'it'\nset = { position = [-9000, 5, 0] }"),
        event(4, "entity = 'it'\naction = 'remove'"),
        event(5, "entity = 'it'\naction = 'add'"),
    ];
    let frames = play(On::Reference, &text.concat())?;
    let seen = |frame: usize| middle(&frames[frame], "main").map(|pixel| pixel[0] > 0);
    assert_eq!([0, 2, 3, 4].map(seen), [Some(true), Some(true), None, Some(true)]);
    Ok(())
}
