"""The main paths in real Chromium."""

import shutil

import pytest
from dashboard_client import fill

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Each text whose contrast with what is behind it is below AA.
FAINT = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => channels(colour).slice(0, 3)
    .map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, place) => sum + value * [0.2126, 0.7152, 0.0722][place], 0.05);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 ? behind(element.parentElement) : colour;
  };
  const hasText = (one) => [...one.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  return [...document.querySelectorAll("body *")].filter(hasText).filter((element) => {
    const style = getComputedStyle(element);
    const ratio = light(element.tagName === "text" ? style.fill : style.color)
      / light(behind(element));
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map((element) => element.outerHTML);
}"""
UNLABELLED = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
  .filter((control) => !control.labels.length).map((control) => control.outerHTML)"""

SMALL = """() => [...document.querySelectorAll("button, .button, nav a, label.tick, select")]
  .filter((one) => one.offsetHeight && Math.min(one.offsetHeight, one.offsetWidth) < 44)
  .map((one) => one.outerHTML)"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    from playwright.sync_api import sync_playwright

    variables = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET, env=variables)


@pytest.fixture
def page(chromium, web):
    """Signed in. A console message, a CSP fault or a request to another host fails the test."""
    faults = []
    with chromium.new_context(base_url=web.url, reduced_motion="reduce") as context:
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda one: one.url.startswith(f"{web.url}/") or faults.append(one.url))
        page.goto(web.link)
        yield page
    assert not faults


def click(page, role, name):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_search_read_and_edit_by_keyboard_alone(home, cli, serve, page):
    fill(home, cli, serve())
    page.reload()
    page.keyboard.press("Tab")
    assert page.locator(":focus").inner_text() == "Skip to content"
    assert page.locator(":focus").bounding_box()["y"] > 0
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert page.locator("main :focus").evaluate("e => getComputedStyle(e).outlineStyle") == "solid"

    def go(label):
        for _ in range(40):
            page.keyboard.press("Tab")
            if label in page.evaluate(
                "document.activeElement.closest('a, button')?.innerText ?? ''"
            ):
                return press(page, "Enter")
        return pytest.fail(f"Tab does not reach {label}")

    page.keyboard.type("/postgres")
    press(page, "Enter")
    go("Ana: We chose")
    assert page.locator(".cited .text").inner_text() == "We chose Postgres for billing."
    go("Edit")
    page.wait_for_selector("textarea:focus")
    page.keyboard.press("Control+a")
    page.keyboard.type("Billing uses Postgres/16.")
    go("Save")
    assert page.get_by_role("status").inner_text() == "Saved."
    assert "Billing uses Postgres/16." in home.observations.read_text()


def test_review_undo_verify_and_forget_by_mouse(home, cli, serve, page):
    fill(home, cli, serve())
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.reload()
    page.get_by_text("Read the draft").click()
    page.get_by_role("button", name="Copy").click()
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == "Hi Sam"
    click(page, "button", "Dismiss")
    click(page, "link", "Review")
    with page.expect_navigation():
        page.get_by_role("button", name="Approve").dblclick(delay=20)
    assert "Approved." in page.get_by_role("status").inner_text()
    click(page, "button", "Keep this one")
    click(page, "link", "Undo")
    click(page, "button", "Undo this dream")
    assert "The stand was serviced" in home.observations.read_text()
    assert cli.data("reminders", "list") == cli.data("review") == cli.data("resolve") == []
    click(page, "link", "Memory")
    click(page, "link", "Chains wear out")
    click(page, "button", "Verify")
    assert cli.data("vault", "show", "chains-wear-out")["verified"]
    click(page, "link", "Forget")
    click(page, "button", "Forget for good")
    assert "Chains" not in page.inner_text("main")
    assert len(cli.data("vault", "list")) == 2


def test_every_page_fits_a_phone_and_can_be_read_in_light_and_dark(home, cli, serve, page):
    def check():
        assert page.evaluate("document.documentElement.scrollWidth") == 360, page.url
        assert page.evaluate(UNLABELLED) == page.evaluate(SMALL) == []
        papers = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate(FAINT) == []
        assert len(papers) == 2

    page.set_viewport_size({"width": 360, "height": 740})
    check()
    fill(home, cli, serve(), " <img src=x onerror=alert(1)> " + "W" * 60)
    for address, *links in (
        ["/"],
        ["/models"],
        ["/alerts"],
        ["/sessions", "Good morning"],
        ["/sessions/next", "Correct"],
        ["/review", "Undo"],
        ["/memory", "Postgres", "Edit", "Cancel", "Forget"],
        ["/memory?q=billing", "Postgres", "whole conversation"],
    ):
        page.goto(address)
        check()
        for link in links:
            click(page, "link", link)
            check()


def test_a_page_of_notes_is_dropped_in_two_clicks(home, page):
    notes = (f"- Bell {n} rings <!-- dc:id=o-{n:012} -->\n" for n in range(20))
    home.write("memory/observations.md", f"Date: 2031-04-07\n{''.join(notes)}- The van is blue\n")
    page.goto("/memory?q=bell")
    page.get_by_label("Select all").check()
    click(page, "button", "Drop selected")
    assert "Dropped 20 memories" in page.get_by_role("status").inner_text()
    assert page.get_by_role("searchbox").input_value() == "bell"


def test_the_cookie_of_the_printed_link_goes_to_no_other_local_server(chromium, web, serve):
    other = serve()
    other.script(*[lambda request: {}] * 4)
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(web.private_link)
        click(page, "link", "Memory")
        assert page.locator("h1").inner_text() == "Memory"
        for name in ("127.0.0.1", "localhost"):
            page.goto(other.url.replace("127.0.0.1", name))
    assert len(other.requests) >= 2
    assert not any("cookie" in map(str.lower, one.headers) for one in other.requests)
