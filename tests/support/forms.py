"""Fills in a page's form as a browser would, without starting one."""

import re
from html.parser import HTMLParser


class _Entries(HTMLParser):
    def __init__(self):
        super().__init__()
        self.entries, self.templates, self.open = {}, 0, None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.templates += tag == "template"
        name = attributes.get("name")
        if self.templates:
            return
        if tag == "input" and name and attributes.get("type") != "file":
            if attributes.get("type") not in ("checkbox", "radio") or "checked" in attributes:
                self.entries.setdefault(name, []).append(
                    re.sub("[\r\n]", "", attributes.get("value", ""))
                )
        elif tag in ("textarea", "select"):
            self.open = tag, self.entries.setdefault(name, [])
        elif tag == "option" and ("selected" in attributes or not self.open[1]):
            self.open[1][:] = [attributes["value"]]

    def handle_data(self, text):
        if self.open and self.open[0] == "textarea":
            self.open[1].append(re.sub(r"\r\n?|\n", "\r\n", text).removeprefix("\r\n"))

    def handle_endtag(self, tag):
        self.templates -= tag == "template"
        if tag in ("textarea", "select"):
            self.open = None


def entries_of(html):
    """What a browser would submit for the fields in `html`."""
    parser = _Entries()
    parser.feed(html)
    parser.entries.pop("csrfmiddlewaretoken", None)
    return parser.entries


def submit(client, path, changes=None):
    """Opens the page, changes some fields and saves."""
    return client.post(path, entries_of(client.get(path).text) | (changes or {}))


def errors_of(response):
    """The messages shown, by the name of their field."""
    faults = response.context["form"].faults
    assert all(f'id="{field}"' in response.text for field, label, _ in faults if label)
    return {field.removeprefix("field-"): message for field, _, message in faults}
