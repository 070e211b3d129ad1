"""An operator in a real browser."""

from tests.support.waiting import wait_until

PHONE = {"width": 375, "height": 667, "deviceScaleFactor": 1, "mobile": True}


class Console:
    def __init__(self, browser, service):
        self.browser = browser
        self._service = service

    @property
    def text(self):
        return self.browser.execute_script("return document.body?.innerText ?? ''")

    def log_in(self):
        self.open("/login").find("[name=token]").send_keys("admin-token\n")
        return self.shows("Log out")

    def open(self, path):
        self.browser.get(self._service.url + path)
        return self

    def on_a_phone(self):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
        return self

    def find(self, selector):
        return wait_until(lambda: self.browser.find_elements("css selector", selector))[0]

    def fill(self, **values):
        for name, value in values.items():
            self.browser.execute_script("arguments[0].value = arguments[1]", self.find(f"main [name={name}]"), value)
        return self

    def button(self, label):
        return wait_until(lambda: self.browser.find_elements("xpath", f'//button[starts-with(., "{label}")]'))[0]

    def press(self, label):
        """Returns once the page that answers has loaded."""
        self.browser.execute_script("window.isOld = true; arguments[0].click()", self.button(label))
        wait_until(lambda: self.browser.execute_script("return !window.isOld && document.readyState == 'complete'"))
        return self

    def send_twice(self, label):
        """As a double click does in a browser without scripts. Gives both statuses."""
        script = """
            const [button, done] = arguments;
            const body = new URLSearchParams(new FormData(button.form, button));
            const send = () => fetch(button.getAttribute("formaction") ?? button.form.action, {method: "POST", body});
            Promise.all([send(), send()]).then(answers => done(answers.map(answer => answer.status)));
        """
        return self.browser.execute_async_script(script, self.button(label))

    def shows(self, text):
        wait_until(lambda: text in self.text, 30, lambda: f"{text!r} is not in {self.text!r}")
        return self

    def no_longer_shows(self, text):
        wait_until(lambda: text not in self.text, 30, lambda: f"{text!r} is still in {self.text!r}")
        return self
