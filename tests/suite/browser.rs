//! Drives a headless Chromium through its debugging pipe, with real keys and clicks. It opens only local files.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// Chromium reads commands from the descriptor 3 and answers on 4. Its sandbox does not start for root.
const START: &str = "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage \
    --disable-background-networking --user-data-dir=\"$0\" --remote-debugging-pipe 3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u32,
    has_loaded: bool,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Browser {
        let (profile, mut command) = (tempfile::tempdir().unwrap(), Command::new("sh"));
        command.args(["-c", START]).arg(profile.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, answers, session: None, calls: 0, has_loaded: false, _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached = browser.call("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true }));
        browser.session = Some(attached["sessionId"].clone());
        ["Runtime.enable", "Log.enable", "Network.enable"].iter().for_each(|it| _ = browser.call(it, json!({})));
        let screen = json!({ "width": 1600, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        while browser.value("location.protocol + document.readyState") != "file:complete" {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        browser.has_loaded = true;
        browser
    }

    /// Fails if the page throws, logs an error, or asks for anything but itself.
    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": parameters });
        self.session.iter().for_each(|session| message["sessionId"] = session.clone());
        write!(self.process.stdin.as_mut().unwrap(), "{message}\0").expect("chromium runs");
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            let answer: Value = serde_json::from_slice(bytes.strip_suffix(&[0]).expect("chromium runs")).unwrap();
            let is_fault = match answer["method"].as_str() {
                Some("Runtime.exceptionThrown") => true,
                Some("Log.entryAdded") => answer["params"]["entry"]["level"] == "error",
                Some("Network.requestWillBeSent") => answer["params"]["type"] != "Document",
                // While the page replaces the blank one, there may be nothing to evaluate in.
                _ => {
                    self.has_loaded && (answer["error"].is_object() || answer["result"]["exceptionDetails"].is_object())
                }
            };
            assert!(!is_fault, "{message}: {answer}");
            if answer["id"] == self.calls {
                return answer["result"].clone();
            }
        }
    }

    pub fn value(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": script, "returnByValue": true }))["result"]["value"].take()
    }

    /// The text of each element that a selector finds.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts =
            self.value(&format!("[...document.querySelectorAll({selector:?})].map((it) => it.textContent.trim())"));
        serde_json::from_value(texts).unwrap()
    }

    /// Each key is a character, or a name such as `ArrowLeft` or `Shift+ArrowLeft`.
    pub fn press(&mut self, keys: &str) {
        for word in keys.split(' ') {
            let (key, modifiers) = word.strip_prefix("Shift+").map_or((word, 0), |key| (key, 8));
            let text = if key.len() == 1 { key } else { "" };
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": "keyDown", "key": key, "text": text, "modifiers": modifiers }),
            );
            self.call("Input.dispatchKeyEvent", json!({ "type": "keyUp", "key": key }));
        }
    }

    /// A point in the first element that a selector finds with this text in it.
    pub fn point(&mut self, selector: &str, text: &str) -> [f64; 2] {
        let element =
            format!("[...document.querySelectorAll({selector:?})].find((it) => it.textContent.includes({text:?}))");
        let point = "[it.left + Math.min(it.width / 2, 60), it.top + it.height / 2]";
        serde_json::from_value(self.value(&format!("((it) => {point})({element}.getBoundingClientRect())"))).unwrap()
    }

    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        for (kind, [x, y], held) in [("mousePressed", from, 1), ("mouseMoved", to, 1), ("mouseReleased", to, 0)] {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "buttons": held, "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn click(&mut self, selector: &str, text: &str) {
        let point = self.point(selector, text);
        self.drag(point, point);
    }

    pub fn turn_wheel(&mut self, [x, y]: [f64; 2], pixels: i32) {
        self.call(
            "Input.dispatchMouseEvent",
            json!({ "type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": pixels }),
        );
    }

    /// Takes a screenshot, and gives the mean of its colours from 0 to 255.
    pub fn brightness(&mut self) -> f64 {
        let png = self.call("Page.captureScreenshot", json!({}))["data"].take();
        let script = format!(
            "createImageBitmap(new Blob([Uint8Array.from(atob({png}), (it) => it.charCodeAt(0))])).then((image) => {{
                const canvas = new OffscreenCanvas(image.width, image.height).getContext('2d');
                canvas.drawImage(image, 0, 0);
                const colours = canvas.getImageData(0, 0, image.width, image.height).data.filter((_, nth) => nth % 4 < 3);
                return colours.reduce((sum, it) => sum + it, 0) / colours.length;
            }})"
        );
        let answer = self.call("Runtime.evaluate", json!({ "expression": script, "awaitPromise": true }));
        answer["result"]["value"].as_f64().unwrap()
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe does, and waiting closes that.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
