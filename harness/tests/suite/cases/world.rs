//! Tickets, dimensions and fog.

use std::rc::Rc;

use viewproof::stream::{Area, ChunkPos, Client, Policy, Role};
use viewproof::world::{Request, Workers, WorldServer};
use viewproof::{Reference, Run, Scene};

use crate::support::lagging::Lagging;
use crate::support::late::Late;
use crate::support::scenes::{event, floor, map, middle, play, square, story};
use crate::support::{On, Outcome, always, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![
        the_old_world_never_shows,
        a_camera_never_unloads_the_player,
        fog_rises_with_distance_under_water
    ];
    trials.extend(always![no_ticket_stays_behind, a_logout_leaves_no_ticket]);
    trials
}

fn no_ticket_stays_behind() -> Outcome {
    let start = format!(
        "[world]\ndimensions.other = {{}}\n{}[[view]]\nname = 'eye'\nsize = [1, 1]\nfollow = 'it'\nrender_distance = 2\n",
        square("it", 0, "")
    );
    let ways = [
        ("model = 'it'\nset = { position = [16000, 0, 0] }", 49),
        ("view = 'eye'\nset = { dimension = 'other' }", 49),
        ("view = 'eye'\naction = 'pause'", 0),
        ("view = 'eye'\naction = 'close'", 0),
        ("model = 'it'\naction = 'remove'", 0),
        ("silence", 0),
    ];
    for (tick, (way, tickets)) in (0..15).flat_map(|tick| ways.map(|way| (tick, way))) {
        let scene = Scene::from_toml(
            &(start.clone() + &if way == "silence" { String::new() } else { event(tick + 2, way) }),
            ".",
        )?;
        let ((lagging, views), mut backend) = (Lagging::serving(&scene, 2)?, Reference::new());
        let mut run = Run::new(&scene).through(views);
        for frame in 1..tick + if way == "silence" { 410 } else { 20 } {
            lagging.is_silent.set(way == "silence" && frame >= tick + 2);
            run.next_frame(&mut backend)?;
        }
        let held = lagging.held();
        let is_old = held.iter().any(|key| &*key.dimension == "overworld" && key.position.x < 10);
        assert_eq!((held.len(), is_old), (tickets, false), "after {way:?} at tick {tick}");
    }
    Ok(())
}

fn a_logout_leaves_no_ticket() -> Outcome {
    let dimensions = [("overworld".into(), Default::default())].into();
    let mut server = WorldServer::new(dimensions, Policy::default(), Rc::new(Workers::start()?));
    for tick in 0..15 {
        let (connection, mut client) = (server.connect(), Client::<()>::new());
        let camera = client.open(Role::Player);
        client.watch(camera, Some(Area::new("overworld", ChunkPos::default(), 2)?));
        let request = Request::Camera(client.poll_message().ok_or("it subscribes")?);
        server.handle(connection, request.clone())?;
        (0..tick).for_each(|_| drop(server.tick()));
        assert_eq!(server.ticking_chunks(), 49.min(8 * tick));
        server.logout(connection);
        server.handle(connection, request)?;
        assert!(server.tick().is_empty() && server.loaded_chunks() == 0 && server.ledger().iter().len() == 0);
    }
    Ok(())
}

fn the_old_world_never_shows(on: On) -> Outcome {
    for first_switch in [25, 28, 31, 34, 50] {
        let text = [
            format!(
                "[world]\nblocks = [{}]\ndimensions.b.blocks = [{}]\n",
                floor([1, 0, 0]),
                floor([0, 0, 1])
            ),
            map("main", [0, 0], "").replace("ortho_height = 4", "ortho_height = 60"),
            event(first_switch, "world = { dimension = 'b' }"),
            event(60, &format!("blocks = [{}]", floor([0, 1, 0]).replace('{', "{ dimension = 'overworld',"))),
            event(90, "world = { dimension = 'overworld' }"),
        ];
        let (scene, mut backend) = (Scene::from_toml(&text.concat(), ".")?, Late::new(on, 0)?);
        let mut run = Run::new(&scene).through(Lagging::serving(&scene, 5)?.1);
        let frames = (0..130).map(|_| run.next_frame(&mut backend)).collect::<Result<Vec<_>, _>>()?;
        let after =
            frames[first_switch as usize - 1..].iter().flat_map(|frame| frame.views[0].picture.pixels());
        assert_eq!(
            after.filter(|pixel| pixel[0] > 0).count(),
            0,
            "red pixels after a switch in frame {first_switch}"
        );
        let mut colors: Vec<char> = story(&frames, "main").chars().collect();
        colors.dedup();
        assert!(
            String::from_iter(&colors).ends_with(if first_switch == 50 { ".r.b.g" } else { ".b.g" }),
            "{colors:?}"
        );
    }
    Ok(())
}

fn a_camera_never_unloads_the_player(on: On) -> Outcome {
    let edit = event(4, "blocks = [{ from = [8, 60, 8], block = 'brick' }]");
    let alone = format!("frames = 4\n[world]\nseed = 1\n{}{edit}", map("main", [8, 8], ""));
    let cameras = [
        map("far", [16008, 8], ""),
        map("near", [24, 8], ""),
        event(2, "view = 'far'\naction = 'close'"),
        event(3, "view = 'near'\naction = 'close'"),
    ];
    let (scene, mut backend) =
        (Scene::from_toml(&(alone.clone() + &cameras.concat()), ".")?, Late::new(on, 0)?);
    let (lagging, views) = Lagging::serving(&scene, 0)?;
    let (mut run, expected) =
        (Run::new(&scene).through(views.with_timeout(std::time::Duration::from_secs(60))), play(on, &alone)?);
    for (expected, loaded) in expected.iter().zip([105, 56, 49, 49]) {
        assert_eq!(run.next_frame(&mut backend)?.picture("main"), expected.picture("main"));
        assert_eq!((lagging.held().len(), lagging.server().ticking_chunks()), (loaded, 49));
    }
    assert_ne!(
        expected[2].picture("main"),
        expected[3].picture("main"),
        "the player's subscription is still live"
    );
    Ok(())
}

fn fog_rises_with_distance_under_water(on: On) -> Outcome {
    let distances = [1.0, 5.0, 7.0, 9.0, 11.0, 12.5, 15.0, 17.0, 30.0];
    for (model, chunks, range) in [("linear", 8, 12.8), ("linear", 10, 16.0), ("exponential", 8, 12.8)] {
        let mut text = format!(
            "frames = {}\n[world]\nblocks = [{{ from = [0, 0, 0], block = 'water' }}]\n",
            distances.len()
        );
        text += &format!(
            "[[view]]\nsize = [1, 1]\nposition = [0.5, 0.5, 0.5]\nfog = '{model}'\nrender_distance = {chunks}\nlayers = ['diffuse']\n"
        );
        text += &square("wall", 0, "color = [0, 0, 1]");
        text.extend(distances.iter().zip(1..).map(|(distance, frame)| {
            event(frame, &format!("model = 'wall'\nset = {{ position = [0.4, 0.6, {}] }}", 1.5 - distance))
        }));
        for (frame, distance) in play(on, &text)?.iter().zip(distances) {
            let linear = f64::clamp((distance - range / 2.0) / (range / 2.0), 0.0, 1.0);
            let fog =
                if model == "linear" { linear } else { 1.0 - (-(2.0 * distance / range).powi(2)).exp() };
            let expected = [0.02 * fog, 0.12 * fog, 1.0 - 0.7 * fog]
                .map(|light| (255.0 * viewproof::srgb::from_linear(light)).round() as u8);
            on.assert_color(middle(frame, "main"), expected);
        }
    }
    Ok(())
}
