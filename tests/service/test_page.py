"""The web page, in a real browser."""

import json
import os
import re
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from memlaw_client import Client, Fractional
from tests.browser import chromium
from tests.processes import Service
from tests.support import fractional_noise

FILE = "<img src=x onerror=alert(1)> $a^$ & b.csv"
COLUMN = "<b>price</b> $x_1$"
VALUES = fractional_noise(0.3, 600, 0) + 10
TABLE = f"day,other,{COLUMN}\n" + "".join(f"{day},{day % 7 - 2.5},{value}\n" for day, value in enumerate(VALUES))
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""
RINGS = (
    "[...document.querySelectorAll('[id^=mark-] use')].map(ring => ['x', 'y'].map(axis => +ring.getAttribute(axis)))"
)

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("page"), api_keys="ann:secret", embedded_workers=1) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, keyed):
    """It fails the test on any console error that the test does not take out of `errors`, or any other host."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.errors, page.urls = [], []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: page.urls.append(request.url))
        page.goto(keyed.url)
        yield page
        assert not page.errors
        assert all(url.startswith(f"{keyed.url}/") for url in page.urls)


def sign_in(page):
    expect(page.locator("#key")).to_be_focused()
    page.keyboard.type("secret\n")
    expect(page.locator("#plan-picture:not(.stale) svg")).to_be_visible()


def enter(page, field, text):
    page.locator(field).fill(text)
    page.keyboard.press("Tab")


def test_from_a_law_to_its_kernel_and_calls(page, keyed):
    sign_in(page)
    client = Client(keyed.url, api_key="secret")
    expect(page.locator("#context")).to_have_text("900 past values")

    page.locator("#slider").focus()
    for _ in range(20):
        page.keyboard.press("ArrowLeft")
    expect(page.locator("#context")).to_have_text("90,000 past values")
    expect(page.locator("#states")).to_have_text("8 states")
    assert sum("plots/plan" in url for url in page.urls) == 1

    # The marks that the page moved are where the service itself would draw them.
    svg = client.plot("plan", law=Fractional(d=0.3), tolerance=1e-6, format="svg").content.decode()
    drawn = re.findall(r'id="mark-\w+">.*?<use [^>]* x="([\d.]+)" y="([\d.]+)"', svg, re.DOTALL)
    assert len(drawn) == 4
    assert page.evaluate(RINGS) == [pytest.approx(list(map(float, each)), abs=0.01) for each in drawn]

    plan = client.plan(Fractional(d=0.3), tolerance=1e-6)
    low, high = map(float, page.locator("#margin").inner_text().split(" to "))
    assert (low, high) == pytest.approx((plan.stability.margin_reached, plan.stability.max_margin), rel=0.01)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the kernel").press("Enter")
    assert client.risk(plan.law, json.loads(download.value.path().read_text())).risk == pytest.approx(plan.state.risk)

    for name, command, answer in [
        ("curl", ["sh", "-c"], '"length":90000'),
        ("Python", [sys.executable, "-c"], "8 90000"),
    ]:
        page.get_by_role("button", name=f"Copy as {name}").press("Enter")
        expect(page.locator("#copied")).to_have_text("Copied.")
        code = page.evaluate("navigator.clipboard.readText()")
        assert "secret" not in code
        assert answer in subprocess.check_output(
            [*command, code], env=os.environ | {"MEMLAW_API_KEY": "secret"}, text=True
        )

    enter(page, "#d", "0.7")
    expect(page.locator("#d-error")).to_contain_text("0.5")
    expect(page.locator("#plan")).to_be_hidden()
    enter(page, "#d", "0.2")
    enter(page, "#ar", "0.5")
    expect(page.locator("#plan-picture:not(.stale)")).to_contain_text("ARFIMA, d = 0.2, ar 0.5")
    enter(page, "#tolerance", "1e-12")
    expect(page.locator("#plan-picture:not(.stale)")).to_contain_text("10⁻¹²")


def test_a_dropped_file_at_phone_width(page, keyed):
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page)
    page.evaluate(DROP, [FILE, TABLE])
    expect(page.locator("#column-error")).to_contain_text("Several columns")
    page.locator("#column").select_option(label=COLUMN)

    plan = Client(keyed.url, api_key="secret").plan(series=VALUES)
    expect(page.locator("#estimate-words")).to_contain_text(
        f"{FILE}, column {COLUMN}: 600 values give d = {plan.estimate.d:.3f}"
    )
    expect(page.locator("#context")).to_have_text(f"{plan.context.length} past values")
    expect(page.locator("#estimate-notes")).to_contain_text(f"a window of {plan.context.length_if_learned}.")
    for picture in ("#estimate-picture", "#plan-picture:not(.stale)"):
        expect(page.locator(picture)).to_contain_text("<img src=x onerror=alert(1)> $a^$")
        expect(page.locator(picture)).to_contain_text("$x_1$")
    assert page.locator("main img, main b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_sweep_is_followed_canceled_and_drawn(page, keyed):
    sign_in(page)
    page.locator("#sweep").select_option("paper")
    page.get_by_role("button", name="Start the sweep").press("Enter")
    expect(page.locator("#sweep-status")).to_contain_text("of 191 runs")
    page.reload()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#sweep-status")).to_contain_text("canceled")
    assert Client(keyed.url, api_key="secret").jobs().jobs[0].status == "canceled"

    expect(page.locator("#states")).to_have_text("4 states")
    page.locator("#sweep").select_option("law")
    page.get_by_role("button", name="Start the sweep").click()
    expect(page.locator("#sweep-status")).to_have_text("succeeded: 24 of 24 runs trained")
    expect(page.locator("#sweep-picture")).to_contain_text("Learned memory: this memory")


def test_refusals_appear_beside_their_fields(page, keyed):
    page.keyboard.type("wrong\n")
    expect(page.locator("#key-error")).to_contain_text("does not know this key")
    page.locator("#key").fill("")
    sign_in(page)
    enter(page, "#ar", "1.5")
    expect(page.locator("#ar-error")).to_contain_text("explosive")
    enter(page, "#ar", "")
    enter(page, "#tolerance", "1e-200")
    expect(page.locator("#tolerance-error")).not_to_be_empty()
    page.evaluate(DROP, ["notes.csv", "nothing\nbut\nwords\n"])
    expect(page.locator("#file-error")).to_contain_text("No column of numbers")
    # The browser logs each refusal itself.
    page.errors[:] = [each for each in page.errors if not re.search("status of (401|422)", each)]
    assert httpx.get(f"{keyed.url}/v1/jobs").status_code == 401


def hold(page, pattern):
    """Keeps matching requests from the service, until the function that this returns is called."""
    held, released = [], []
    page.route(pattern, lambda route: route.continue_() if released else held.append(route))

    def release():
        released.append(True)
        for route in held:
            route.continue_()

    return release


def test_the_old_plan_is_not_offered_for_a_new_law(page):
    sign_in(page)
    release = hold(page, "**/v1/plan")
    page.route("**/v1/sweeps", lambda route: route.abort())
    enter(page, "#d", "0.2")
    page.get_by_role("button", name="Copy as curl").press("Enter")
    with page.expect_request("**/v1/sweeps") as sweep:
        page.get_by_role("button", name="Start the sweep").press("Enter")
        expect(page.locator(".budgets")).to_have_css("opacity", "0.35", timeout=5000)
        release()
    assert sweep.value.post_data_json["targets"][0]["law"]["d"] == 0.2
    expect(page.locator("#snippet")).to_contain_text('"d":0.2')
    expect(page.locator(".budgets")).to_have_css("opacity", "1")
    expect(page.locator("#sweep-error")).to_contain_text("does not answer")
    page.errors[:] = [each for each in page.errors if "ERR_FAILED" not in each]


def test_a_picture_on_its_way_follows_a_narrowed_window(page):
    sign_in(page)
    release = hold(page, "**/v1/plots/plan")
    with page.expect_request("**/v1/plots/plan"):
        enter(page, "#d", "0.2")
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    release()
    expect(picture := page.locator("#plan-picture:not(.stale) svg")).to_contain_text("d = 0.2")
    assert picture.bounding_box()["height"] > picture.bounding_box()["width"]
