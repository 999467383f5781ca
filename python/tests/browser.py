"""Pages laid out in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]

HOSTILE = [
    "<script>document.title='ran'</script>",
    "</svg><img src=x onerror=\"document.title='ran'\">",
    "a & b ]]> {{ 7*7 }} \x07\u202e\uffff",
    "größe_" + "W" * 300,
    "Продолжительность жизни при рождении ЖЩШЮ",
    "日本語の列の名前がとても長い場合はどうなりますか",
    "معدل النمو السنوي للسكان",
]

# A frame can be narrower than a headless window can.
MEASURE = """
const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
const measure = ({contentDocument: page, contentWindow: view}) => {
    const faults = [], pictures = [...page.querySelectorAll('svg')].filter(svg => svg.getBoundingClientRect().width);
    for (const svg of pictures) {
        const frame = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll('text')].filter(t => t.textContent.trim());
        const boxes = texts.map(text => text.getBoundingClientRect());
        const blame = (what, i) => faults.push(`${svg.ariaLabel}: ${texts[i].textContent} ${what}`);
        boxes.forEach((box, i) => {
            if (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom)
                blame('is clipped', i);
            if (box.height < 11) blame('is too small', i);
            boxes.slice(0, i).forEach((other, j) => overlap(box, other) && blame(`meets ${texts[j].textContent}`, i));
        });
    }
    for (const cell of page.querySelectorAll('td, th'))
        if (cell.scrollWidth > cell.clientWidth + 1) faults.push(`${cell.textContent} spills out of its cell`);
    return {
        faults,
        pictures: pictures.length,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        requests: view.performance.getEntriesByType('resource').map(entry => entry.name),
        links: [...page.querySelectorAll('[src], [href]')].map(node => node.getAttribute('src') ?? node.href),
        tags: [...new Set([...page.querySelectorAll('*')].map(node => node.localName))],
        text: page.body.textContent,
    };
};
onload = () => {
    const found = JSON.stringify([...document.querySelectorAll('iframe')].map(measure));
    document.body.replaceChildren(Object.assign(document.createElement('output'), {textContent: found}));
};
"""


def laid_out(folder, pages):
    """What the browser makes of each pair of a page and a width."""
    frames = (f'<iframe width="{width}" height="800" srcdoc="{html.escape(page)}"></iframe>' for page, width in pages)
    sheet = folder / "sheet.html"
    sheet.write_text(f'<!doctype html><meta charset="utf-8"><script>{MEASURE}</script>{"".join(frames)}', "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS, *as_root, "--hide-scrollbars", f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    done = subprocess.run([*command, sheet.as_uri()], capture_output=True, encoding="utf-8", timeout=240, check=True)
    return json.loads(html.unescape(re.search(r"<output>(.*)</output>", done.stdout, re.DOTALL)[1]))
