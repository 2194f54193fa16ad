"""A headless Chromium on local files, driven through its DevTools pipe."""
import base64
import fcntl
import json
import os
import pathlib
import subprocess
import tempfile

KEY_CODES = {"Tab": 9, "Enter": 13, "End": 35, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __enter__(self):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (commands, replies)]
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--disable-features=BackForwardCache",
                 f"--user-data-dir={self.folder.name}",
                 "--remote-debugging-pipe"] + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec chromium "$@" 3<&{ends[0]} 4>&{ends[1]}', "-", *flags, "about:blank"],
            pass_fds=ends, stderr=subprocess.DEVNULL)
        for end in (commands, replies, *ends):
            os.close(end)
        self.received, self.events, self.last_id, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.reset()
        return self

    def __exit__(self, *_):
        os.close(self.commands)  # Chromium ends with its pipe
        try:
            self.process.wait(10)
        finally:
            self.process.kill()
            self.folder.cleanup()

    def receive(self):
        while b"\0" not in self.received:
            chunk = os.read(self.replies, 1 << 20)
            assert chunk, "Chromium has ended"
            self.received += chunk
        text, self.received = self.received.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def reset(self):
        self.go("Page.navigate", "about:blank", url="about:blank")
        self.events.clear()
        self.resize(1360, 900)
        self.prefer("light")

    def go(self, method, address, **params):
        loads = len(self.seen("Page.loadEventFired"))
        self.call(method, **params)
        while len(self.seen("Page.loadEventFired")) == loads or self.value("location.href + document.readyState") != address + "complete":
            self.receive()

    def open(self, path):
        url = pathlib.Path(path).resolve().as_uri()
        self.go("Page.navigate", url, url=url)

    def back(self):
        history = self.call("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] - 1]
        self.go("Page.navigateToHistoryEntry", entry["url"], entryId=entry["id"])
        self.settle()

    def value(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)")

    def boxes(self, selector):
        """Of those that are shown."""
        return self.value(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter((node) => node.getClientRects().length).map((node) => node.getBoundingClientRect().toJSON())""")

    def focused(self, selector):
        self.settle()
        return self.value(f"document.activeElement.matches({json.dumps(selector)})")

    def wait_for(self, condition):
        self.value(f"new Promise((done) => (function look() {{ if ({condition}) done(); else setTimeout(look, 10); }})())")

    def click(self, selector):
        self.value(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        self.settle()
        box = self.boxes(selector)[0]
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)

    def type_into(self, selector, text):
        self.value(f"{{ const field = document.querySelector({json.dumps(selector)}); field.focus(); field.select(); }}")
        self.press(*("Enter" if key == "\n" else key for key in text))

    def download(self, selector):
        """What a click there saves."""
        self.call("Browser.setDownloadBehavior", behavior="allowAndName", downloadPath=self.folder.name, eventsEnabled=True)
        self.click(selector)
        while not (done := [each for each in self.seen("Browser.downloadProgress") if each["state"] == "completed"]):
            self.receive()
        return pathlib.Path(self.folder.name, done[-1]["guid"]).read_text()

    def print_to(self, path):
        pathlib.Path(path).write_bytes(base64.b64decode(self.call("Page.printToPDF")["data"]))

    def press(self, *keys):
        for key in keys:
            text = {"text": key} if len(key) == 1 else {"text": "\r"} if key == "Enter" else {}
            for kind, extra in (("keyDown", text), ("keyUp", {})):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEY_CODES.get(key, 0), **extra)

    def settle(self):
        self.value("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.settle()

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.settle()

    def screenshot(self, path):
        pathlib.Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
