//! `assert_same_picture!`, outside any contract.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use viewproof_device::{Picture, Size, assert_same_picture};

use super::TestGpu;
use super::tiles::{Op, State, Tiles};

fn drawn(gpu: &TestGpu, ops: &[Op]) -> Picture {
    let mut state = State::with_one_view();
    let mut renderer = Tiles::new(gpu, &state, None);
    renderer.draw(1);
    for op in ops {
        state.apply(op);
        renderer.edit(op, &state);
    }
    gpu.picture(&renderer.draw(2)[0].1).expect("it was drawn")
}

fn message_of(assertion: impl FnOnce()) -> String {
    let panic = catch_unwind(AssertUnwindSafe(assertion)).expect_err("the pictures differ");
    panic.downcast_ref::<String>().expect("it has words").clone()
}

/// Returns the files of the failure whose message names the first capture in its folder.
fn files_of(message: &str) -> Vec<String> {
    let (_, command) = message.split_once("to inspect the left, run: ").expect("it has a capture");
    let words = shlex::split(command.lines().next().expect("it has a line")).expect("a shell takes it");
    let files = std::fs::read_dir(Path::new(&words[2]).with_file_name("")).expect("it has a folder");
    let mut names = Vec::from_iter(files.flatten().map(|file| file.file_name().display().to_string()));
    names.sort();
    names
}

#[test]
fn equal_pictures_pass_whatever_drew_them() {
    let painted = drawn(&TestGpu::reference(), &[Op::Paint(1, 7), Op::Paint(1, 0)]);
    assert_same_picture!(painted, drawn(&TestGpu::reference(), &[]));
    assert_same_picture!(&painted, painted.as_pixels().to_picture(), "with a {}", "message");
}

#[test]
fn a_failure_names_the_pass_and_the_bytes_and_leaves_a_page_and_both_captures() {
    let one_gpu = TestGpu::reference();
    for gpus in [[TestGpu::reference(), TestGpu::reference()], [one_gpu.clone(), one_gpu]] {
        let painted = drawn(&gpus[0], &[Op::Paint(2, 40), Op::Paint(4, 9)]);
        let plain = drawn(&gpus[1], &[]);
        let message = message_of(|| assert_same_picture!(painted, plain));
        let expected = "`painted` and `plain` differ\n\
            2 pixels differ, by up to 40 levels, from (2, 0) to (4, 0)\n\
            pixel (2, 0) differs most: [40, 0, 0, 255] for the left, and [0, 0, 0, 255] for the right\n\
            they part at pass \"paint\":\n  in `tiles`, bytes 8..20 of \"tiles <b>\"\n\
            to see what differs, run: viewproof inspect ";
        assert!(message.starts_with(expected), "{message}");
        let files = "article.part difference.png first.png first.vpcap second.png second.vpcap viewproof-failure.json";
        assert_eq!(files_of(&message).join(" "), files);
        assert!(message.contains("to inspect the right, run: viewproof inspect "), "{message}");
    }
}

#[test]
fn pictures_with_no_device_and_of_two_sizes_are_still_compared() {
    let black = |width| Picture::from_fn(Size::new(width, 2).expect("it is small"), |_, _| [0; 4]);
    let message = message_of(|| assert_same_picture!(black(3), black(0), "frame {}", 5));
    assert!(
        message.starts_with("frame 5\nthe size is 3x2 for the left, and 0x2 for the right\n"),
        "{message}"
    );
    assert!(message.contains("not known: the left has no capture"), "{message}");
    let (_, page) = message.split_once("the page is ").expect("it has a page");
    assert!(std::fs::read_to_string(page).expect("it is there").contains("3x2 for the left"));
}
