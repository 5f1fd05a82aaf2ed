"""Reading a report as its text, and as a browser shows it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

# Runs in a page that frames the report at a phone's width and at a desktop's.
PROBE = """<body><script>
const found = {};
for (const width of [360, 1280]) {
  const frame = Object.assign(document.createElement("iframe"), {width, src: "report.html"});
  frame.onload = () => {
    const page = frame.contentDocument;
    found[width] = {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      pictures: [...page.querySelectorAll("svg[role=img]")].map(svg => svg.getBoundingClientRect().height),
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
      sensors: [...page.querySelectorAll("#ranked .name, #removed .name")].map(cell => cell.textContent),
    };
    document.title = JSON.stringify(found);
  };
  document.body.append(frame);
}
</script>"""


def text_of(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]+>", " ", page, flags=re.DOTALL)).split())


def in_chromium(folder):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    (folder / "probe.html").write_text(PROBE)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [chromium, *flags, f"--user-data-dir={folder / 'profile'}", (folder / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
