"""How soon the page follows its slider, and how other calls fare while pictures are drawn."""

import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.load import latencies
from tests.browser import chromium
from tests.processes import Service

# The call's time is the browser's own record of it. A redraw ends once the marks have moved and the layout is done.
_MOVE = """async (place) => {
    const [slider, picture] = ["slider", "plan-picture"].map((id) => document.getElementById(id));
    const moved = new Promise((done) => new MutationObserver((_, self) => done(self.disconnect()))
        .observe(picture, {attributes: true, subtree: true}));
    performance.clearResourceTimings();
    const start = performance.now();
    slider.value = place;
    slider.dispatchEvent(new Event("input"));
    await moved;
    while (picture.ariaBusy === "true") await new Promise((done) => setTimeout(done));
    picture.getBoundingClientRect();
    const redrawn = performance.now() - start;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const shown = performance.now() - start;
    return [performance.getEntriesByType("resource")[0].duration, redrawn, shown];
}"""


def run(seed: int) -> None:
    draw = random.Random(seed)
    d = round(draw.uniform(0.1, 0.45), 2)
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        with chromium() as browser:
            page = browser.new_page()
            page.goto(f"{service.url}/#from=law")
            for ar in ("", "0.5"):
                # The slider has no such place, so that its first move is a change too.
                page.fill("#tolerance", "3e-4")
                page.fill("#d", str(d))
                page.fill("#ar", ar)
                title = f"d = {d}, {'ar' if ar else 'innovation'}"
                page.wait_for_selector(f"#plan-picture[aria-busy=false] :text('{title}')")
                times = np.array([page.evaluate(_MOVE, place / 10) for place in draw.sample(range(-80, -20), 40)])
                call, redrawn, shown = np.median(times, axis=0)
                print(
                    f"  d = {d}, ar [{ar}]: plan {call:.1f} ms; redrawn at {redrawn:.1f} ({redrawn / call:.1f} times)",
                    end="",
                )
                print(f"; on screen after {shown:.1f} ({shown / call:.1f} times)")

        body = {"law": {"kind": "fractional", "d": d}, "tolerance": 1e-5}

        def report(label: str) -> None:
            times = 1e3 * np.array(latencies(service.port, "/v1/plan", [body], connections=1, seconds=4))
            print(f"  plan {label}: median {np.median(times):.1f} ms, 99th percentile {np.quantile(times, 0.99):.1f}")

        report("alone")
        with ThreadPoolExecutor() as pool:
            drawn = pool.submit(latencies, service.port, "/v1/plots/plan", [body], connections=4, seconds=4.5)
            report("beside four callers who draw")
            print(f"  who got {len(drawn.result())} pictures")
