//! Each job in Chromium, with the mouse and the keyboard. Screenshots are left to be looked at.
//!
//! Each click's time, from the mouse to its whole answer, is printed.

use std::error::Error;
use std::time::Instant;

use serde_json::json;

use super::{plaza, workshop};
use crate::support::browser::Browser;
use crate::support::project::Project;
use crate::support::review::Server;
use crate::support::{Outcome, lacks, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    unless![lacks("chromium");
        a_pixel_is_followed_through_the_split_screen,
        a_missing_mesh_and_a_word_are_explained,
        the_address_holds_the_place,
        two_captures_open_where_they_part,
        levels_faces_samples_and_dispatches_are_shown,
    ]
}

/// The page on a small laptop's screen.
struct User {
    page: Browser,
    _server: Server,
}

impl User {
    fn open(project: &Project, files: &str) -> Result<Self, Box<dyn Error>> {
        let server = Server::of(&mut project.command(&format!("inspect {files}")))?;
        let mut user = Self { page: Browser::open(&server.url)?, _server: server };
        user.page.resize(1366, 650);
        user.wait();
        Ok(user)
    }

    #[track_caller]
    fn wait(&mut self) {
        self.page.wait_until("document.body.ariaBusy == 'false'");
        assert_eq!(self.page.text("#message"), "");
    }

    #[track_caller]
    fn sees(&mut self, selector: &str, phrases: &[&str]) {
        for phrase in phrases {
            self.page.wait_for_text(selector, phrase);
        }
        self.wait();
    }

    /// Scrolls to the last element that has these words, and clicks it.
    #[track_caller]
    fn click(&mut self, selector: &str, words: &str) {
        let found = self.page.eval(&format!(
            "document.querySelector('[data-aim]')?.removeAttribute('data-aim');
            (aim => {{
                aim.dataset.aim = '';
                aim.scrollIntoView({{ block: 'center' }});
                const [whole, first] = [aim.getBoundingClientRect(), aim.getClientRects()[0]];
                return [(first.x + first.width / 2 - whole.x) / whole.width, first.height / 2 / whole.height];
            }})([...document.querySelectorAll({})].findLast(one => one.innerText.includes({})))",
            json!(selector),
            json!(words)
        ));
        let point = found[0].as_f64().zip(found[1].as_f64());
        let Some((x, y)) = point else { panic!("no {selector} has {words:?}:\n{}", self.page.text("aside")) };
        self.click_at("[data-aim]", [x, y], &format!("{selector} {words}"));
    }

    #[track_caller]
    fn click_at(&mut self, selector: &str, point: [f64; 2], name: &str) {
        let started = Instant::now();
        self.page.drag(selector, point, point);
        self.wait();
        println!("{:4} ms for a click on {name}", started.elapsed().as_millis());
    }

    #[track_caller]
    fn enter(&mut self, selector: &str, text: &str) {
        self.page.eval(&format!("document.querySelector({}).select()", json!(selector)));
        self.page.eval(&format!("document.querySelector({}).focus()", json!(selector)));
        self.page.type_keys(&format!("{text}\r"));
        self.wait();
    }

    /// Headless Chromium has no menus to click in.
    #[track_caller]
    fn choose(&mut self, id: &str, words: &str) {
        self.page.eval(&format!(
            "(select => {{
                select.value = [...select.options].find(option => option.text.includes({})).value;
                select.dispatchEvent(new Event('change'));
            }})(document.getElementById('{id}'))",
            json!(words)
        ));
        self.wait();
    }

    fn address(&mut self) -> String {
        self.page.eval("location.hash").as_str().unwrap_or_default().into()
    }
}

fn a_pixel_is_followed_through_the_split_screen() -> Outcome {
    let mut user = User::open(&plaza::project(), "good.vpcap")?;
    user.sees("#title", &["compose"]);
    // The second camera's inset lies here.
    user.enter("#pixel", "280, 30");
    user.sees("#shader", &["reads picture at (", "level 0"]);
    user.page.screenshot("inspect-lookup.png")?;
    user.click(".follow", "follow");
    user.sees("#title", &["camera 1: tone map"]);
    user.sees("#shader", &["reads color_table at (", "8 texels"]);
    assert_ne!(user.page.eval("pixel.value"), "280, 30");
    user.click("#shader .texture", "color_table");
    user.sees("#legend", &["color table", "slice"]);
    user.sees("#history", &["Texel (", "last written by"]);
    user.page.screenshot("inspect-texture.png")?;
    user.page.eval("history.back()");
    user.sees("#history", &["Pixel ("]);
    user.click(".lookup:has(> .texture) .texel", "(");
    user.sees("#title", &["camera 1: "]);
    Ok(())
}

fn a_missing_mesh_and_a_word_are_explained() -> Outcome {
    let mut user = User::open(&plaza::project(), "good.vpcap")?;
    user.click("#list a", "camera 0: forward");
    user.click_at("#stage canvas", [0.5, 0.75], "the picture");
    user.sees("#shader", &["reads shadow_map", "against"]);
    user.page.screenshot("inspect-forward.png")?;
    user.click("#contents button", "Pass");
    user.sees("#calls", &["outside the view", "rejected by depth", "vertices · indices"]);
    user.page.screenshot("inspect-draws.png")?;
    user.click("#calls tbody:nth-of-type(3) a", "Draw 2");
    user.sees(
        "#call",
        &["culled", "rejected by depth or stencil", "drawn", "on top in", "vertex_buffer_0", "index_buffer"],
    );
    user.sees("#lit-pane figcaption", &["Draw 2"]);
    let has_green = "(canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data
        .some((green, at, all) => at % 4 == 1 && green > all[at - 1] + 100))(stage.querySelector('canvas'))";
    assert_eq!(user.page.eval(has_green), true);
    assert_eq!(user.page.eval("call.getBoundingClientRect().top < 100"), true);
    user.page.screenshot("inspect-draw.png")?;

    // The form starts at one of the draw's own vertices, wherever its mesh lies in the shared buffers.
    user.click("#call button", "Show vertex");
    user.sees("#shader", &["of draw 2"]);

    // The draw's arguments lead to the invocation that culled it.
    user.click("#call .buffer", "indirect_buffer");
    user.click("#buffer .before", "2");
    user.sees("#title", &["camera 0: cull"]);
    user.sees("#shader", &["Invocation (2, 0, 0)", "slot = 2"]);
    user.click("#call .buffer", "list");
    user.enter("#buffer input", "40");
    user.sees("#buffer", &["list.draws[40].first_instance", "before the call"]);
    user.page.screenshot("inspect-buffer.png")?;
    user.click("#buffer .changed .after", "");
    user.sees("#shader", &["slot = 4"]);
    Ok(())
}

fn the_address_holds_the_place() -> Outcome {
    let mut user = User::open(&plaza::project(), "ambient.vpcap")?;
    user.sees("#title", &["55 camera 0: forward"]);
    user.sees("#history", &["Pixel (", "drawn"]);
    user.page.screenshot("inspect-opening.png")?;
    assert!(user.page.eval("stage.querySelector('canvas').clientHeight").as_u64() > Some(330));
    let opening = user.address();

    user.click("#history .vertex", "");
    user.choose("texture", "depth");
    user.click("#zoom-in", "+");
    user.page.wait_until("location.hash.includes('view=')");
    let state = "[zoom.innerText, legend.innerText, document.querySelector('#shader h3').innerText]";
    let before = user.page.eval(state);
    user.page.reload();
    user.wait();
    assert_eq!(user.page.eval(state), before);
    assert!(before[2].as_str().is_some_and(|heading| heading.starts_with("Vertex")), "{before}");
    user.page.eval("history.go(-2)");
    user.sees("#shader h3", &["Fragment"]);
    assert_eq!(user.address(), opening);

    user.page.eval("location.hash = '#pass=51&pixel=250,260&mode=both'");
    user.sees("#title", &["51 sun: shadow map"]);
    user.sees("#history", &["Pixel (250, 260)"]);
    let is_cut = "[...document.querySelectorAll('figcaption, #legend')].some(one => one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight + 1)";
    assert_eq!(user.page.eval(is_cut), false);
    user.page.type_keys("jjjjjjjjjjkk");
    user.sees("#title", &["59 camera 0: taa"]);

    user.click("#note .pixel", "(");
    user.sees("#title", &["97 compose"]);
    user.enter("#pixel", "10 20");
    user.page.press("ArrowRight");
    user.page.press("ArrowUp");
    user.sees("#history", &["Pixel (11, 19)"]);

    user.page.reload();
    user.wait();
    user.page.press("Tab");
    assert_eq!(user.page.eval("document.activeElement.matches('#list [aria-current] a')"), true);
    user.page.press("ArrowUp");
    user.sees("#title", &["96 minimap: markers"]);
    let reaches_the_picture = (0..12).any(|_| {
        user.page.press("Tab");
        user.page.eval("document.activeElement.id") == "stage"
    });
    assert!(reaches_the_picture);
    Ok(())
}

fn two_captures_open_where_they_part() -> Outcome {
    let mut user = User::open(&plaza::project(), "good.vpcap ambient.vpcap")?;
    user.sees("#title", &["camera 0: forward"]);
    user.sees(
        "#differences",
        &["0.5 + 0.5 * surface.normal.y", "0.5 - 0.5 * surface.normal.y", "texels, and most at"],
    );
    user.sees("#history", &["In the old capture"]);
    user.sees("#stage", &["Old", "New", "What differs"]);
    user.page.screenshot("inspect-differences.png")?;
    user.click("#contents button", "First difference");
    user.page.screenshot("inspect-side-by-side.png")?;
    let line =
        user.page.eval("document.querySelector('.first').closest('.line').querySelector('.new').innerText");
    assert!(line.as_str().is_some_and(|line| line.contains("0.5 - 0.5")), "{line}");
    user.click_at("#new-pane canvas", [0.5, 0.6], "the new picture");
    user.click("#list a", "sun: shadow map");
    user.sees("#differences", &["is the same in both captures"]);

    let mut user = User::open(&plaza::project(), "still.vpcap moved.vpcap")?;
    user.sees("#title", &["sun: shadow map"]);
    user.sees("#parting", &["They part at"]);
    user.click("#differences a", "instances[2].position");
    user.sees("#buffer .changed", &["instances[2].position"]);
    user.page.screenshot("inspect-buffers-of-both.png")?;
    Ok(())
}

fn levels_faces_samples_and_dispatches_are_shown() -> Outcome {
    let mut user = User::open(&workshop::project(), "workshop.vpcap")?;
    user.enter("#pixel", "5, 3");
    user.sees("#shader", &["level 1.444"]);
    user.click("#call .texture", "sky");
    user.choose("layer", "face −Y");
    user.sees("#legend", &["\"sky\", layer 3"]);
    user.choose("texture", "tiles");
    user.choose("level", "level 2");
    user.sees("#legend", &["\"tiles\", level 2, layer 0, R8Unorm, 4 × 4"]);

    user.click("#list a", "samples");
    user.enter("#pixel", "5, 3");
    user.sees("#history", &["draws 2, 3. Below is sample 2", "shader gave @location(1)"]);
    user.page.screenshot("inspect-samples.png")?;
    user.page.type_keys("k");
    user.sees("#shader", &["is_hole = false"]);
    user.page.type_keys("k2");
    user.sees("#calls", &["2 × 1 × 1 workgroups"]);
    // Before the pass all is 0.5. On a scale of its own that would be 188, and on that of both panes it is a third.
    user.sees("#legend", &["from 0.0 to 127.0, shown as |x| / (1 + |x|)"]);
    let centre =
        "(canvas => canvas.getContext('2d').getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data[0])
        (document.querySelector('#before-pane canvas'))";
    assert_eq!(user.page.eval(centre), 156);
    user.click("#history .writer", "invocation (53, 0, 0)");
    user.sees("#shader", &["GAIN = 3.0", "scaled = 159.0"]);
    user.page.screenshot("inspect-dispatch.png")?;
    Ok(())
}
