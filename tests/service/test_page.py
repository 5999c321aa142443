"""The web page, in a real browser."""

import csv
import datetime
import io
import json
import re
import shlex
import subprocess
import sys
from fnmatch import fnmatch

import numpy as np
import pytest
from playwright.sync_api import expect

import memlaw
from memlaw_client import Client, Fractional
from tests.browser import chromium
from tests.commands import run_command
from tests.processes import Redis, Service, Worker, environment
from tests.support import fractional_noise

PATIENCE = 120_000
FILE = "-<img src=x onerror=alert(1)> it's $(a) & b.csv"
COLUMN = "=<b>price</b> $x_1$"
NOISE = fractional_noise(0.3, 400, 0)
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""
RINGS = (
    "[...document.querySelectorAll('[id^=mark-] use')].map(ring => ['x', 'y'].map(axis => +ring.getAttribute(axis)))"
)
# How far each panel's ring lies outside the box around its curve.
OVERSHOOTS = """[["states", "states"], ["context", "context"], ["stability", "reached"]].map(([panel, mark]) => {
    const box = document.querySelector(`#frame-${panel} ~ [id^=line2d] > path`).getBBox();
    const [x, y] = ["x", "y"].map((axis) => +document.querySelector(`#mark-${mark} use`).getAttribute(axis));
    return Math.max(box.x - x, x - box.x - box.width, y - box.y - box.height);
})"""

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """It fails the test on an error in a script, or a request to a second host."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(PATIENCE)
        page.urls, page.held = [], set()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: page.urls.append(request.url))
        yield page
        while page.held:
            page.held.pop().abort()
        # The browser logs each refusal and each lost connection itself.
        assert not [each for each in errors if not re.search(r"status of 4\d\d|net::ERR_", each)]
        assert len({url.split("/")[2] for url in page.urls}) == 1


def current(page, id):
    """A result, while it is shown at full strength."""
    return page.locator(f"#{id}[aria-busy=false]:visible")


def hold(page, pattern):
    """Keeps matching requests from the service, until the function that this returns is called."""
    released = []
    page.route(pattern, lambda route: route.continue_() if released else page.held.add(route))

    def release():
        released.append(True)
        for route in [each for each in page.held if fnmatch(each.request.url, pattern)]:
            page.held.remove(route)
            route.continue_()

    return release


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).press("Enter")
    return download.value.path().read_text()


def copied(page, name):
    before = page.locator("#snippet").text_content()
    page.get_by_role("button", name=name).press("Enter")
    expect(page.locator("#snippet")).not_to_have_text(before)
    expect(page.locator("#status")).to_have_text("Copied.")
    return page.evaluate("navigator.clipboard.readText()")


def shell(code, **settings):
    return subprocess.check_output(["sh", "-c", code], env=environment(**settings), text=True)


def choose(page, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").press("Enter")
    chooser.value.set_files(path)


def memory_of(values):
    return f"d = {memlaw.estimate_memory(values).d:.3f},"


def test_the_address_holds_the_state(page, service):
    hold(page, "**/v1/plots/*")
    page.goto(service.url)
    page.get_by_label("From a memory law").check()
    expect(current(page, "budgets")).to_contain_text("900 past values")
    page.locator("#tolerance").fill("1e-6")
    page.get_by_role("link", name="HTTP reference").click()
    page.wait_for_url("**/docs")
    for move in (page.go_back, page.reload):
        move()
        expect(page.locator("#tolerance")).to_have_value("1e-6")
        expect(current(page, "budgets")).to_contain_text("90,000 past values")
    assert page.url == f"{service.url}/#from=law&tolerance=1e-6"

    saved = json.loads(downloaded(page, "Download the kernel"))
    assert saved["reads"] == "The series' own past values, less their mean."
    with Client(service.url) as client:
        assert client.risk(saved["law"], saved["kernel"]).risk == pytest.approx(
            client.plan(saved["law"], tolerance=1e-6).state.risk
        )

    # Another address in the same tab, with a kind that does not exist, and a line break that no field can show.
    page.goto(f"{service.url}/#from=law&d=0.4&kind=other&ar=0.1%0A2&lead=96&predict=path&tolerance=0.01")
    plan = memlaw.plan(memlaw.Fractional(0.4), 0.01, lead=96, predict="path")
    expect(current(page, "budgets")).to_contain_text(f"{plan.context.length:,} past values")
    expect(page.locator("#d")).to_have_value("0.4")
    code = copied(page, "Copy as Python")
    assert shell(shlex.join([sys.executable, "-c", code])).startswith(f"{plan.state.modes} {plan.context.length} ")

    page.goto(f"{service.url}/#from=law&kind=algebraic&tolerance=0.01&horizon=50")
    expect(page.locator("#alpha")).to_be_visible()
    saved = json.loads(downloaded(page, "Download the kernel"))
    assert saved["reads"].startswith("The innovations") and saved["horizon"] == 50


def test_typing_fades_the_old_numbers_and_loses_no_click(page, service):
    hold(page, "**/v1/plots/*")
    page.goto(f"{service.url}/#from=law")
    expect(current(page, "budgets")).to_contain_text("900 past values")
    page.locator("#tolerance").press("End")
    page.keyboard.press("Backspace")
    page.keyboard.type("5")
    expect(current(page, "budgets")).to_contain_text("9,000 past values")
    expect(page.locator("#tolerance")).to_be_focused()

    place, release = page.locator("#copy-curl").bounding_box(), hold(page, "**/v1/plan")
    page.locator("#d").fill("0.2")
    expect(page.locator("#budgets .tiles")).to_have_css("opacity", "0.3")
    page.mouse.click(place["x"] + 5, place["y"] + 5)
    release()
    expect(page.locator("#snippet")).to_contain_text('"d":0.2')
    expect(page.locator("#budgets .tiles")).to_have_css("opacity", "1")
    assert page.locator("#copy-curl").bounding_box() == place

    page.locator("#d").press("ArrowUp")
    expect(page.locator("#snippet")).to_be_hidden()
    page.locator("#tolerance").press("ArrowDown")
    plan = memlaw.plan(memlaw.Fractional(0.21), 5e-6)
    expect(current(page, "budgets")).to_contain_text(f"{plan.context.length:,} past values")

    # The tolerance stays what was typed, whatever the law's variance.
    page.locator("#kind").select_option("json")
    page.locator("#json").fill('{"kind": "fractional", "d": 0.3, "variance": 100}')
    expect(current(page, "budgets")).to_contain_text("error is 100.")
    expect(page.locator("#tolerance")).to_have_value("5e-6")


def test_curl_prints_the_plan_of_a_law_that_becomes_a_job(page, service):
    law = {"kind": "poles", "poles": [{"frequency": 0.57, "d": 0.3}, {"frequency": 2, "d": 0.2}]}
    hold(page, "**/v1/plots/*")
    # Whether a plan becomes a job depends on the machine, so both calls ask for one.
    page.set_extra_http_headers({"Prefer": "respond-async"})
    page.goto(f"{service.url}/#from=law&kind=json&tolerance=0.01&json={json.dumps(law)}")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        code = copied(page, "Copy as curl")
    plan = json.loads(shell(code.replace("curl", "curl -H 'Prefer: respond-async'", 1)))
    expect(current(page, "budgets")).to_contain_text(f"{plan['state']['modes']} states")


def test_the_marks_follow_the_slider_and_stay_on_their_curves(page, service):
    release = hold(page, "**/v1/plots/plan")
    page.goto(f"{service.url}/#from=law")
    expect(current(page, "budgets")).to_be_visible()
    assert page.evaluate("getComputedStyle(document.getElementById('plan-picture'), '::after').content") == '"Drawing…"'
    release()
    expect(current(page, "plan-picture").locator("svg")).to_be_visible()
    for _ in range(20):
        page.locator("#slider").press("ArrowLeft")
    expect(current(page, "budgets")).to_contain_text("90,000 past values")
    expect(current(page, "plan-picture")).to_be_visible()
    assert sum("plots/plan" in url for url in page.urls) == 1

    # The marks that the page moved are where the service itself would draw them.
    with Client(service.url) as client:
        svg = client.plot("plan", law=Fractional(d=0.3), tolerance=1e-6, format="svg").content.decode()
    drawn = re.findall(r'id="mark-\w+">.*?<use [^>]* x="([\d.]+)" y="([\d.]+)"', svg, re.DOTALL)
    assert len(drawn) == 4
    assert page.evaluate(RINGS) == [pytest.approx(list(map(float, each)), abs=0.01) for each in drawn]

    # This takes more states than a curve of bounds has.
    page.locator("#kind").select_option("seasonal")
    page.set_viewport_size({"width": 360, "height": 740})
    expect(picture := current(page, "plan-picture").locator("svg")).to_contain_text("period 12")
    assert picture.bounding_box()["height"] > picture.bounding_box()["width"]
    assert max(page.evaluate(OVERSHOOTS)) < 0.01


def test_refusals_name_their_fields(page, service):
    page.goto(f"{service.url}/#from=law&ar=1.5")
    expect(page.locator("#ar-error")).to_contain_text(re.compile("^AR terms: .*explosive"))
    expect(page.locator("#budgets")).to_be_hidden()
    page.goto(f"{service.url}/#from=law&tolerance=0,001")
    expect(page.locator("#tolerance-error")).to_contain_text("Tolerance: Write it with a decimal point")
    expect(page.locator("#ar-error")).to_be_empty()
    page.goto(f'{service.url}/#from=law&kind=json&json={{"kind": "poles", "poles": [{{"frequency": 1, "d": 0.7}}]}}')
    expect(page.locator("#json-error")).to_contain_text("poles[0].d: ")
    expect(page.locator("#copy-curl")).to_be_disabled()

    page.evaluate(DROP, ["notes.csv", "nothing\nbut\nwords\n"])
    expect(page.locator("#file-error")).to_contain_text(re.compile("^File: .*No column of numbers"))
    page.goto(f"{service.url}/#file=example&transform=log&periods=7%201")
    expect(page.locator("#periods-error")).to_contain_text("Seasons, entry 2: ")
    expect(page.locator("#periods")).to_be_visible()


def test_a_dated_file_gives_the_commands_numbers_at_phone_width(page, service, tmp_path, monkeypatch):
    days = np.arange(len(NOISE))
    values = np.exp(NOISE + 2 * (days % 7 == 5))
    rows = [
        f"{datetime.date(2024, 1, 1) + datetime.timedelta(day):%d.%m.%Y};{day**2 % 11};{values[day]:.4f}"
        for day in range(400)
    ]
    rows = [row.replace(".", ",").replace(",", ".", 2) for day, row in enumerate(rows) if day not in (40, 90)]
    text = "\ufeff" + "\r\n".join([f"Datum;other;{COLUMN}", *reversed(rows)])
    (tmp_path / FILE).write_bytes(text.encode())
    monkeypatch.chdir(tmp_path)

    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{service.url}/#lead=7&predict=path")
    page.evaluate(DROP, [FILE, text])
    expect(page.locator("#column-error")).to_contain_text("Several columns")
    page.locator("#column").select_option(label=COLUMN)
    expect(current(page, "memory")).to_contain_text("Under “More settings”, try Transform: log.")
    page.get_by_text("More settings for this file").click()
    page.get_by_label("Transform").select_option("log")

    options = [f"./{FILE}", "--column", "#3", "--transform", "log"]
    command = ["plan", *options, "--lead", "7", "--predict", "path"]
    assert shlex.split(copied(page, "Copy as a command")) == ["memlaw", *command]
    plan = json.loads(run_command(*command, "--json").stdout)
    expect(current(page, "reading")).to_contain_text(f"{FILE}, “{COLUMN}”: 398 values, from 2024-01-01 to 2025-02-03")
    expect(current(page, "memory")).to_contain_text(f"d = {plan['estimate']['d']:.3f},")
    expect(current(page, "memory")).to_contain_text("2 missing values")
    expect(current(page, "held")).to_contain_text("All of this is for the logarithm.")
    expect(current(page, "findings")).to_contain_text("a season of 7 steps")
    expect(current(page, "window").locator(".figure")).to_have_text(f"{plan['look_back']['length']} past values")
    expect(current(page, "states").locator(".figure")).to_have_text(f"{plan['state']['modes']} states")
    errors = [each["squared_error"] for each in (plan["check"], *plan["check"]["rivals"])]
    expect(current(page, "held").locator("td:nth-child(2)")).to_have_text([f"{each:.4g}" for each in errors])
    assert json.loads(shell(copied(page, "Copy as curl")))["context"] == plan["context"]
    assert json.loads(downloaded(page, "Download the kernel"))["reads"].startswith("The logarithm of the series")

    own = downloaded(page, "Download the forecast")
    own, theirs = (
        list(csv.DictReader(io.StringIO(each)))
        for each in (own, run_command("forecast", *options, "--horizon", 7, "--csv").stdout)
    )
    assert [row.pop("time") for row in own] == [row.pop("time") for row in theirs]
    assert [{name: float(row[name]) for name in row} for row in own] == [
        pytest.approx({name: float(row[name]) for name in row}, rel=1e-9) for row in theirs
    ]
    expect(current(page, "forecast").locator("td").first).to_have_text("2025-02-04")

    page.get_by_text("For building a model").click()
    for picture in ("forecast-picture", "estimate-picture", "file-picture"):
        expect(current(page, picture)).to_contain_text(COLUMN)
    assert page.locator("main img, :text-is('price')").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not re.search("floor|gain\\b(?<!again)|chaos", page.locator("body").inner_text(), re.IGNORECASE)
    assert re.fullmatch(r"file=\w{1,8}&more=open&column=3&lead=7&predict=path&transform=log", page.url.split("#")[1])


def test_a_files_settings_go_with_it(page, service, tmp_path):
    hold(page, "**/v1/plots/*")
    hold(page, "**/v1/plan")
    tenths, levels = np.round(NOISE + 20, 1), np.round(100 * NOISE[::-1] + 1000)
    (commas := tmp_path / "commas.csv").write_text("".join(f"{each}\n" for each in tenths).replace(".", ","))
    page.goto(service.url)
    choose(page, commas)
    expect(page.locator("#decimal-error")).to_contain_text("one number or two columns")
    page.get_by_label("Decimal mark").select_option(label="Comma")
    expect(current(page, "memory")).to_contain_text(memory_of(tenths))

    page.wait_for_url(re.compile("decimal="))
    page.reload()
    expect(page.locator("#file-name")).to_have_text("Choose the file again")
    expect(page.locator("#answer")).to_be_hidden()
    choose(page, commas)
    expect(current(page, "memory")).to_contain_text(memory_of(tenths))

    # Another file, and then that one again after an edit.
    for values in (levels, levels[:300]):
        rows = "".join(f"{year},{each:.0f}\n" for year, each in enumerate(values, start=622))
        (years := tmp_path / "years.csv").write_text(f"year,value\n{rows}")
        choose(page, years)
        expect(current(page, "reading")).to_contain_text(f"{len(values)} values, from 622")
        expect(current(page, "memory")).to_contain_text(memory_of(values))
        expect(page.locator("#decimal")).to_have_value("")


def test_the_words_fit_the_chosen_column(page, service):
    """It is the second, though the third is called #2. It has been summed twice, and its last cells are empty."""
    hold(page, "**/v1/plots/*")
    hold(page, "**/v1/plan")
    summed = [*fractional_noise(0, 198, 0).cumsum().cumsum(), "", ""]
    rows = [f"{1800 + at},{each},{NOISE[at]}\n" for at, each in enumerate(summed)]
    page.goto(service.url)
    page.evaluate(DROP, ["sensors.csv", "year,#1,#2\n" + "".join(rows)])
    page.locator("#column").select_option(label="#1")
    expect(current(page, "reading")).to_contain_text("“#1”: 198 values and 2 empty cells")
    expect(current(page, "memory")).to_contain_text(re.compile(r"are themselves a random walk.*d\s=\s2\.000"))
    expect(current(page, "forecast")).to_contain_text("It starts after the 2 empty cells")
    expect(current(page, "forecast").locator("td").first).to_have_text("2000")


def test_one_series_of_a_long_table(page, service):
    hold(page, "**/v1/plots/*")
    hold(page, "**/v1/plan")
    panel = {"north": NOISE[:200].tolist(), "broken": [*NOISE[:50], "1..2"], "south": NOISE[200:].tolist()}
    rows = [f"{name},{1800 + at},{each}\n" for name, values in panel.items() for at, each in enumerate(values)]
    page.goto(service.url)
    page.evaluate(DROP, ["shops.csv", "shop,year,sales\n" + "".join(rows)])
    expect(page.locator("#id-column-error")).to_contain_text("repeated")
    page.locator("#id-column").select_option(label="shop")
    page.locator("#member").select_option(label="broken")
    expect(page.locator("#member-error")).to_contain_text("Line 252")
    page.locator("#member").select_option(label="south")
    expect(current(page, "memory")).to_contain_text(memory_of(panel["south"]))


def test_the_example_comes_back_from_its_address(page, service, tmp_path):
    hold(page, "**/v1/plots/*")
    page.goto(service.url)
    page.get_by_role("button", name="Try a simulated example").click()
    expect(current(page, "memory").locator(".figure")).to_have_text("Long")
    expect(current(page, "held")).to_contain_text("No simple rival did clearly better")
    (table := tmp_path / "example.csv").write_text(downloaded(page, "Download the example"))
    page.wait_for_url(re.compile("file=example"))
    page.reload()
    estimate = memlaw.estimate_memory(memlaw.read_panel(table)["demand"])
    assert estimate.interval[0] < 0.35 < estimate.interval[1]
    expect(current(page, "memory")).to_contain_text(f"d = {estimate.d:.3f},")
    expect(current(page, "forecast").locator("tbody tr")).to_have_count(14)


def test_budgets_and_sweeps_outlast_outages_and_new_keys_on_redis_and_celery(page, tmp_path):
    def restart(keys):
        service.kill_with_children()
        expect(page.locator("#offline")).to_be_visible()
        service.env |= {"MEMLAW_API_KEYS": keys}
        service.start()

    def sign_in(key):
        expect(page.locator("#key")).to_be_focused()
        page.keyboard.type(f"{key}\n")

    def shorten(route):
        sizes = {"steps": 5, "context": 8, "train": 64, "validation": 32, "test": 32, "diagnostic": 64}
        route.continue_(post_data=json.dumps(route.request.post_data_json | sizes))

    status = page.locator("#sweep-status")
    hold(page, "**/v1/plots/*")
    page.route("**/v1/sweeps", shorten)
    with Redis(tmp_path) as store, Service(tmp_path, redis_url=store.url) as service:
        page.goto(f"{service.url}/#from=law&d=")
        expect(page.locator("#d-error")).to_contain_text("Give a number")
        service.kill_with_children()
        page.locator("#d").fill("0.3")
        restart("ann:first")
        sign_in("wrong")
        expect(page.locator("#key-error")).to_contain_text("does not know")
        sign_in("first")
        expect(current(page, "budgets")).to_contain_text("900 past values")
        code = copied(page, "Copy as curl")
        assert '"length":900' in shell(code, api_key="first")

        # There is no worker yet, so the sweeps are still waiting through all of this.
        page.get_by_role("button", name="Start the sweep").click()
        expect(status).to_contain_text("Queued: 0 of 24")
        page.get_by_role("button", name="Cancel").click()
        expect(status).to_contain_text("Canceled")
        page.get_by_role("button", name="Start the sweep").click()
        expect(status).to_contain_text("Queued: 0 of 24")
        page.context.set_offline(True)
        expect(page.locator("#offline")).to_be_visible()
        page.context.set_offline(False)
        expect(page.locator("#offline")).to_be_hidden()
        page.reload()
        expect(status).to_contain_text("Queued: 0 of 24")
        restart("ann:second")
        sign_in("second")
        page.locator("#d").fill("0.2")
        with Worker(tmp_path / "worker.log", redis_url=store.url):
            expect(status).to_have_text("Finished: 24 of 24 runs trained")
            expect(current(page, "sweep-picture")).to_contain_text("d = 0.3")
        expect(page.locator("#trained")).to_have_text("Trained on: fractional, d = 0.3")
        expect(page.locator("#other-law")).to_be_visible()
        assert not re.search("first|second", " ".join([code, page.url, *page.urls]))


def test_every_body_that_the_reference_offers_is_accepted(page, service, http):
    """The operations' own examples are run in test_openapi.py."""
    page.goto(f"{service.url}/docs")
    for name in ("batches", "sweeps"):
        (entry := page.locator(f"#operations-operations-{name}")).click()
        entry.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"**/v1/{name}") as tried:
            entry.get_by_role("button", name="Execute").click()
        assert tried.value.status == 202, tried.value.text()
        http.delete(tried.value.headers["location"]).raise_for_status()
    posts = [each.get("post", {}) for each in http.get("/openapi.json").json()["paths"].values()]
    assert all(
        "example" in each["requestBody"]["content"]["application/json"] for each in posts if "requestBody" in each
    )
