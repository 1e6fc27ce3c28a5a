//! Headless Chromium, driven by its DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use base64::Engine;
use serde_json::{Value, json};

/// Only a page that is broken takes this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// Chromium reads descriptor 3 and writes 4, and will not run as root with its sandbox.
const LAUNCH: &str =
    r#"[ "$(id -u)" = 0 ] && set -- --no-sandbox "$@"; exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1400,900";

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    last_id: u64,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(url: &str) -> std::io::Result<Self> {
        let profile = tempfile::tempdir()?;
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, "sh"]).args(FLAGS.split_whitespace());
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let replies = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut browser = Self { child, replies, session: Value::Null, last_id: 0, _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        browser.session = browser
            .call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))["sessionId"]
            .take();
        browser.call("Page.navigate", json!({ "url": url }));
        Ok(browser)
    }

    fn send(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        self.last_id += 1;
        let mut request = json!({ "id": self.last_id, "method": method, "params": params });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        self.child.stdin.as_ref().expect("it is piped").write_all(format!("{request}\0").as_bytes())
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).expect("Chromium is running");
        loop {
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).expect("Chromium is running");
            message.pop();
            let mut reply: Value = serde_json::from_slice(&message).expect("Chromium replies");
            if reply["id"] == self.last_id {
                return reply["result"].take();
            }
        }
    }

    pub fn eval(&mut self, script: &str) -> Value {
        self.call(
            "Runtime.evaluate",
            json!({ "expression": script, "returnByValue": true, "awaitPromise": true }),
        )["result"]["value"]
            .take()
    }

    #[track_caller]
    pub fn wait_until(&mut self, script: &str) {
        let started = Instant::now();
        while self.eval(script) != true {
            assert!(
                started.elapsed() < PATIENCE,
                "never true: {script}\n{}",
                self.eval("document.body.innerText")
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn wait_for_text(&mut self, selector: &str, text: &str) {
        self.wait_until(&format!(
            "document.querySelector({}).innerText.includes({})",
            json!(selector),
            json!(text)
        ));
    }

    pub fn text(&mut self, selector: &str) -> String {
        let text = self.eval(&format!("document.querySelector({}).innerText", json!(selector)));
        text.as_str().unwrap_or_default().into()
    }

    pub fn type_keys(&mut self, keys: &str) {
        for letter in keys.chars() {
            self.key_down(letter, false);
            self.call("Input.dispatchKeyEvent", json!({ "type": "keyUp", "key": letter }));
        }
    }

    /// Presses a key that has a name, such as `Tab` or `ArrowLeft`.
    pub fn press(&mut self, key: &str) {
        let code = if key == "Tab" { 9 } else { 0 };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code }),
            );
        }
    }

    /// With `is_repeat`, as the keyboard sends it again while it is held.
    pub fn key_down(&mut self, letter: char, is_repeat: bool) {
        let (key, code) = match letter {
            '\r' => ("Enter".into(), 13),
            '\x1b' => ("Escape".into(), 27),
            _ => (letter.to_string(), 0),
        };
        let event = json!({
            "type": "keyDown", "key": key, "text": letter, "windowsVirtualKeyCode": code, "autoRepeat": is_repeat,
        });
        self.call("Input.dispatchKeyEvent", event);
    }

    /// `event` has the protocol's keys. The point is given as shares of the element's width and height.
    pub fn mouse(&mut self, selector: &str, [across, down]: [f64; 2], mut event: Value) {
        let script = format!(
            "(b => [b.x + {across} * b.width, b.y + {down} * b.height])(document.querySelector({}).getBoundingClientRect())",
            json!(selector)
        );
        let at = self.eval(&script);
        (event["x"], event["y"]) = (at[0].clone(), at[1].clone());
        self.call("Input.dispatchMouseEvent", event);
    }

    pub fn point_at(&mut self, selector: &str, point: [f64; 2]) {
        self.mouse(selector, point, json!({ "type": "mouseMoved" }));
    }

    /// The second click of a double click has the count 2.
    pub fn click(&mut self, selector: &str, count: u32) {
        for kind in ["mousePressed", "mouseReleased"] {
            self.mouse(selector, [0.5; 2], json!({ "type": kind, "button": "left", "clickCount": count }));
        }
    }

    pub fn drag(&mut self, selector: &str, from: [f64; 2], to: [f64; 2]) {
        for (kind, point) in [("mousePressed", from), ("mouseMoved", to), ("mouseReleased", to)] {
            self.mouse(selector, point, json!({ "type": kind, "button": "left", "clickCount": 1 }));
        }
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub fn reload(&mut self) {
        self.eval("window.isOld = true; location.reload()");
        self.wait_until("!window.isOld && document.readyState == 'complete'");
    }

    /// Leaves a picture in cargo's folder for temporary test files, to be looked at.
    pub fn screenshot(&mut self, name: &str) -> super::Outcome {
        let shot = self.call("Page.captureScreenshot", json!({}));
        let png = base64::engine::general_purpose::STANDARD
            .decode(shot["data"].as_str().ok_or("no screenshot")?)?;
        Ok(viewproof::files::write(&std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), &png)?)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium exits when its pipe closes, and takes its helper processes with it.
        self.child.stdin = None;
        drop(self.child.wait());
    }
}
