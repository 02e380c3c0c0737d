"""Headless Chromium, driven by its debugging protocol through a pair of pipes."""

import json
import os
import shutil
import subprocess

from lab_session import skip, wait_for


class Browser:
    def __init__(self, folder):
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        if not program:
            skip("Chromium is not installed; scripts/setup --tests installs it")
        # Chromium reads descriptor 3 and writes 4. Its sandbox does not start for root, nor in most containers.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, "--headless", "--no-sandbox",
             "--disable-gpu", "--disable-dev-shm-usage", "--disable-background-networking", "--no-first-run",
             "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
             f"--user-data-dir={folder}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
        )  # fmt: skip
        self.pending, self.calls, self.session = b"", 0, {}
        self.problems, self.requests = [], []

    def __enter__(self):
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=1200, height=600, deviceScaleFactor=1, mobile=False)
        return self

    def __exit__(self, failure, *_):
        if failure:
            print("The browser reports:", self.problems)
        # It ends with its pipe.
        self.process.stdin.close()
        self.process.wait()

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self._receive()).get("id") != self.calls:
            if message.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
                self.problems.append(message["params"])
            elif message.get("method") == "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
        return message.get("result", {})

    def _receive(self):
        while b"\0" not in self.pending:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.pending += more
        message, self.pending = self.pending.split(b"\0", 1)
        return json.loads(message)

    def evaluate(self, script):
        """None if the script throws, as it may while the page loads."""
        return self.call("Runtime.evaluate", expression=script, returnByValue=True).get("result", {}).get("value")

    def wait_until(self, script):
        return wait_for(script, lambda: self.evaluate(script), seconds=60)

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((x) => x.textContent)")
