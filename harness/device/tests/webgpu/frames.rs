//! A sequence's snapshot holds every bit of every frame, in a file that other decoders play.

use std::io::Cursor;

use viewproof_device::snapshot::{Taken, apng, failure};
use viewproof_device::{Allowance, Picture, TestGpu, assert_frames_snapshot, insta};
use wgpu::TextureFormat;

use crate::stored::stored;
use crate::support::{Bench, COVER, Drawing, Target, alone, snapshots};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        the_macro_holds_a_sequence_and_refuses_an_empty_one,
        a_stored_sequence_keeps_its_texels_and_its_digests,
        a_failure_names_the_first_frame_and_any_other_length,
        a_sequence_and_a_picture_never_pass_for_each_other,
        another_decoder_plays_frames_of_any_sizes,
        a_damaged_or_later_file_is_named_and_never_passes,
    ]
}

const FADE: [f32; 4] = [8.0, 4.0, 2.0, 1.0];

/// An HDR frame for each brightness, from a pass that has it in a uniform.
fn fade(brightnesses: &[f32]) -> Vec<Picture> {
    let bench = Bench::on(TestGpu::reference());
    let drawing = Drawing::to(TextureFormat::Rgba32Float);
    let text = format!(
        "{COVER} @group(0) @binding(0) var<uniform> brightness: f32;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{ return vec4f(brightness, at.xy / 8, 1); }}"
    );
    let pipeline = drawing.build(&bench, &text);
    let target = Target::new(&bench, &drawing, [8, 4]);
    let frame = |&brightness: &f32| {
        let buffer = bench.buffer(&[brightness]);
        target.pass(&pipeline, |pass| {
            pass.set_bind_group(
                0,
                &bench.group(&pipeline.get_bind_group_layout(0), &[buffer.as_entire_binding()]),
                &[],
            );
            pass.draw(0..3, 0..1);
        });
        bench.gpu().picture(&target.colors[0].0).expect("it is a picture")
    };
    brightnesses.iter().map(frame).collect()
}

fn file(pictures: &[Picture], approved: Option<&[u8]>) -> Vec<u8> {
    Taken::frames_beside(pictures, approved.map(Vec::from), "fade.vpcap".into()).png.clone()
}

fn failure_of(approved: &[u8], pictures: &[Picture]) -> Option<String> {
    failure(approved, &file(pictures, Some(approved)), Allowance::NONE)
}

fn the_macro_holds_a_sequence_and_refuses_an_empty_one() {
    // Both versions of wgpu are held to one file.
    insta::with_settings!({ prepend_module_to_snapshot => false }, {
        assert_frames_snapshot!("fade", fade(&FADE));
    });
    assert!(std::panic::catch_unwind(|| file(&[], None)).is_err(), "no frames would check nothing");
}

fn a_stored_sequence_keeps_its_texels_and_its_digests() {
    let approved = stored("fade.snap.png");
    assert!(
        file(&fade(&FADE), Some(&approved)) == approved,
        "the frames are unchanged, so they keep their file"
    );
    let message =
        failure_of(&approved, &fade(&[8.0, 4.0, 2.0f32.next_up(), 1.0])).expect("one bit has changed");
    for words in [
        "frame 3 is the only one of 4 that differs\nin frame 3, 32 pixels differ",
        "from (2.0, 0.9375, 0.4375, 1.0) to (2.0000002, ",
        "changed first, in its inputs (`brightness`)",
    ] {
        assert!(message.contains(words), "{message}");
    }
}

fn a_failure_names_the_first_frame_and_any_other_length() {
    let approved = file(&fade(&FADE), None);
    let headline = |brightnesses: &[f32]| {
        failure_of(&approved, &fade(brightnesses))
            .map(|message| message.lines().next().unwrap_or_default().to_owned())
    };
    assert_eq!(headline(&FADE), None);
    for (brightnesses, expected) in [
        (&[8.0, 2.0, 4.0, 1.0][..], "frame 2 is the first that differs, and 2 of the 4 do"),
        (
            &FADE[..3],
            "frame 4 is the only one of 4 that differs: the approved snapshot has 4 frames, and the new one has 3",
        ),
        (
            &[8.0, 4.0, 2.0, 1.0, 1.0, 1.0],
            "frame 5 is the first that differs, and 2 of the 6 do: the approved snapshot has 4 frames, and the new one has 6",
        ),
    ] {
        assert_eq!(headline(brightnesses).as_deref(), Some(expected));
    }
}

fn a_sequence_and_a_picture_never_pass_for_each_other() {
    let frames = fade(&[1.0]);
    let as_picture = snapshots::failure(&file(&frames, None), &frames[0]).expect("it fails");
    assert!(as_picture.contains("it is a sequence of frames, and not one picture"), "{as_picture}");
    let as_sequence = failure_of(&snapshots::approved(&frames[0]), &frames).expect("it fails");
    assert!(as_sequence.contains("is one picture, and the new one is a sequence"), "{as_sequence}");
}

fn another_decoder_plays_frames_of_any_sizes() {
    for sizes in [[[5, 4], [5, 4], [2, 3]], [[2, 3], [5, 1], [4, 4]]] {
        let picture = |([width, height], number): ([u32; 2], u8)| {
            let size = viewproof_device::Size::new(width, height).expect("it is small");
            Picture::from_fn(size, |x, y| [x as u8, y as u8, number, 200])
        };
        let pictures = Vec::from_iter(sizes.into_iter().zip(1..).map(picture));
        let bytes = file(&pictures, None);
        assert_eq!(failure_of(&bytes, &pictures), None);

        let mut reader = ::png::Decoder::new(Cursor::new(&bytes)).read_info().expect("it is a PNG");
        assert_eq!(reader.info().size(), (5, 4));
        assert_eq!(reader.info().animation_control.map(|control| control.num_frames), Some(3));
        let mut pixels = [0; 5 * 4 * 4];
        if reader.info().frame_control.is_none() {
            reader.next_frame(&mut pixels).expect("a still image comes first");
        }
        for picture in &pictures {
            let frame = reader.next_frame(&mut pixels).expect("it has the frame");
            assert_eq!(&pixels[..frame.buffer_size()], picture.pixels().as_flattened());
        }
    }
}

fn a_damaged_or_later_file_is_named_and_never_passes() {
    let frames = fade(&FADE[..2]);
    let whole = file(&frames, None);
    for place in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[place] ^= 4;
        assert!(apng::split(&flipped).is_err(), "byte {place} has changed");
        assert!(apng::split(&whole[..place]).is_err(), "it ends at {place}");
    }
    let message = failure_of(&whole[..whole.len() / 2], &frames).expect("it fails");
    assert_eq!(message, "the approved snapshot cannot be read: its frames are damaged or cut short");

    let mut later = whole.clone();
    let key = b"{\"format\":1}";
    let place = later.windows(key.len()).position(|bytes| bytes == key).expect("it has a version");
    later[place + key.len() - 2] = b'2';
    let message = failure_of(&later, &frames).expect("it fails");
    assert!(message.ends_with("its frames have format 2, and this Viewproof reads format 1"), "{message}");
}
