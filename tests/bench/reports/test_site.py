"""The site, as files and in a browser."""

import json
import os
import re
import shutil
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from sphinx.cmd.build import build_main

import rirbench
from rirbench.bench.described import default_options, option_meanings
from rirbench.bench.reports import workers
from rirbench.bench.reports.line_styles import ON_DARK, line_styles_of
from rirbench.bench.reports.site import pages
from rirbench.bench.results.store import Store
from rirbench.core.registry import installed
from rirbench.tasks.interp.figures import draw_case

NEEDS_BROWSER = pytest.mark.needs("chromium", "chromedriver")


def soup(file):
    return BeautifulSoup(Path(file).read_text("utf-8"), "html.parser")


def words_of(element):
    return " ".join(element.get_text().split())


@pytest.fixture(scope="module")
def own_site(results, tmp_path_factory):
    """Of the run, with two cases of `odd` drawn, and the published rows beside it."""
    folder = tmp_path_factory.mktemp("site")
    rirbench.report(
        results, format="html", output=folder, with_published=True, pictures="direction=20"
    )
    return folder


@pytest.fixture(scope="module")
def published_site(published, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    options = {"pictures": "none", "repository": "https://example.org/rirbench"}
    rirbench.report(published, format="html", output=folder, suite="kth,surface-hard", **options)
    return folder


def test_it_needs_no_network_and_words_stay_text(own_site, words):
    for file in own_site.glob("*.html"):
        page = soup(file)
        assert not page.find("b")
        for element in page.select("[src], [srcset], a[href], link[rel=stylesheet]"):
            name, _, anchor = next(
                filter(None, map(element.get, ["src", "srcset", "href"]))
            ).partition("#")
            assert (own_site / (name or file.name)).is_file()
            assert not anchor or f'id="{anchor}"' in (own_site / (name or file.name)).read_text(
                "utf-8"
            )
    assert words_of(soup(own_site / "suite-odd.html").h1) == f"odd: {words.markup}"
    assert words_of(soup(own_site / "method-half.html")).count(words.markup) >= 6


def test_its_figures_are_the_markdowns(published, published_site, read):
    def numbers(table):
        return {
            name: {h: sorted(read.numbers(x)) for h, x in row.items()}
            for name, row in table.items()
        }

    for suite in ("kth", "surface-hard"):
        wanted = read.markdown(rirbench.report(published, suite=suite))
        shown = read.html((published_site / f"suite-{suite}.html").read_text("utf-8"))
        assert list(map(numbers, shown[: len(wanted)])) == list(map(numbers, wanted))
        for item in soup(published_site / "index.html").select(f"#card-{suite} li"):
            row = wanted[0][words_of(item.a)]
            assert row["All"].startswith(words_of(item.span))
            on_its_page = read.html((published_site / item.a["href"]).read_text("utf-8"))[0]
            figures = [
                read.numbers(r["Figure"])
                for name, r in on_its_page.items()
                if name.startswith(suite)
            ]
            assert read.numbers(row["All"]) in figures


def test_a_newcomer_is_told_what_everything_is(own_site, published_site):
    registry, front = installed(), words_of(soup(own_site / "index.html"))
    assert all(registry.task(name).description in front for name in ("interp", "field", "ssl"))
    front = soup(published_site / "index.html")
    assert "pip install git+https://example.org/rirbench" in front.pre.text
    assert "rirbench publish" in words_of(front)
    assert front.select("#card-surface-hard [href='method-mirage.html']")
    hard = words_of(soup(published_site / "suite-surface-hard.html"))
    assert f"snr-20 {registry.suite('surface-hard').meanings['change=snr-20']}" in hard
    assert registry.task("ssl").metric("aoa_under_10").description in hard
    assert "“Balder 33” means room = Balder and kept = 33" in words_of(
        soup(published_site / "suite-kth.html")
    )
    mirage = words_of(soup(published_site / "method-mirage.html"))
    assert "weights=mirage.safetensors" in mirage and "ICASSP 2019" in mirage


def test_a_site_of_some_cases_says_so_and_replaces_the_one_before(stored):
    stored({"a": [-1, -2], "b": [-2, -3]}, suite="one")
    stored({"a": [-1, -2]}, suite="two")
    rirbench.report(format="html")
    assert not soup("site/index.html").select(".notice")
    for name in ("suite-notes.html", "rirbench-assets/logo.png"):
        Path("site", name).write_text("mine")
    for folder in ("site", "fresh"):
        rirbench.report(format="html", output=folder, suite="two", where="side=a")
    notice = words_of(soup("site/index.html").select_one(".notice"))
    assert "only a part" in notice and "side is a" in notice and "Left out: one." in notice
    old, fresh = ({file.name for file in Path(top).rglob("*")} for top in ("site", "fresh"))
    assert old == fresh | {"suite-notes.html", "logo.png"}


@pytest.mark.parametrize(("seconds", "is_drawn"), [(50, True), (500, False)])
def test_the_best_method_has_a_picture_or_the_right_reason(
    results, monkeypatch, seconds, is_drawn, no_charts
):
    shutil.copytree(results / "records/odd", "results/records/odd")
    store = Store(Path("results"))
    for record in store.results("odd").records:
        if record.method == "kernel":
            store.write(record.model_copy(update={"cpu_seconds": seconds}))
    monkeypatch.setattr(Store, "estimate", lambda *_: None)
    rirbench.report(
        format="html", methods="kernel,half", metrics="nmse", where="room==1+1,direction=20"
    )
    best, other = soup("site/suite-odd.html").select(".side")[0].select("figure")
    assert bool(best.img) == is_drawn and ("would take 500 s" in words_of(best)) != is_drawn
    assert "its plugin is not loaded" in words_of(other)


def test_a_published_estimate_is_drawn_without_its_plugin(cli, results, no_charts):
    cli("publish", results, "--to", "board", "--suite", "sim-quick")
    cli("report", "board", "--format", "html")
    (image,) = soup("site/suite-sim-quick.html").select("#gallery figure[data-case='0'] img")
    assert image["alt"] == "mine on direction=10"


def test_a_method_keeps_one_look_of_its_own(stored, monkeypatch, no_charts):
    looks = []
    monkeypatch.setattr(
        pages, "line_styles_of", lambda request: looks.append(line_styles_of(request)) or looks[-1]
    )
    stored({f"m[n={n}]": [None] for n in range(400)} | {"a": [-1], "z": [-2]}, suite="one")
    stored({"z": [-1]}, suite="two", task="field")
    rirbench.report(format="html", suite="one")
    rirbench.report(format="html", suite="two")
    assert looks[0] == looks[1] and len(looks[0]) > 400
    assert len({(look.colour, look.marker, look.fill) for look in looks[0].values()}) == len(
        looks[0]
    )


def oklab(colour):
    """Return a colour in Ottosson's space, where equal distances look equally different."""
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    cones = [[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.630]]
    axes = [[0.210, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]]
    return axes @ np.cbrt(cones @ linear)


@pytest.mark.parametrize("suite", ["sim-quick", "field-quick", "surface-quick"])
def test_the_lines_of_a_chart_differ_in_colour_and_in_greyscale(results, monkeypatch, suite):
    requests = []
    monkeypatch.setattr(pages, "write_site", lambda request, _: requests.append(request))
    rirbench.report(results, format="html", suite=suite, with_published=True)
    styles, rows = line_styles_of(*requests), requests[0].scoreboards[0].rows
    looks = [styles[row.method.key] for row in rows if row.is_own or "[" not in row.method.label]
    assert len({(look.marker, look.fill) for look in looks}) == len(looks) > 5
    light = [look.colour for look in looks if look.marker not in "x+1234"]
    for colours in (light, [ON_DARK[colour] for colour in light]):
        assert min(np.linalg.norm(a - b) for a, b in combinations(map(oklab, colours), 2)) > 0.12


def test_a_methods_addresses_are_links_and_nothing_else_is(stored, no_charts):
    texts = {
        "url": "https://example.org/a?b=1&c=2",
        "citation": "Smith (https://example.org/10.1/S0(03)1).",
        "description": 'See http://example.org/x, not `https://example.org/code` or "ftp://y".',
    }
    other = {"url": "javascript:alert(1)", "summary": 'https://example.org/q"onclick="<b>'}
    stored({"a": [-1], "b": [-2]}, entries={"a": texts, "b": other})
    rirbench.report(format="html")
    first, second = (soup(f"site/method-{name}.html").main for name in "ab")
    assert [link["href"] for link in first.select("a[href*=':']")] == [
        "http://example.org/x",
        texts["url"],
        "https://example.org/10.1/S0(03)1",
    ]
    assert [link.attrs for link in second.select("a[href*=':']")] == [
        {"href": "https://example.org/q"}
    ]
    assert all(text in words_of(second) for text in other.values())
    assert "manual" not in words_of(first)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
    ]
    flags += ["disable-component-update", "disable-sync", "host-resolver-rules=MAP * ~NOTFOUND"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def show(browser, file, width=1280, scheme="light"):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    browser.get(file.as_uri())


@NEEDS_BROWSER
@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_nothing_is_cut_off_or_faint(browser, own_site, published_site, words, width, scheme):
    audit = Path(__file__).with_name("audit.js").read_text()
    own = [
        "index",
        "task-field",
        "suite-odd",
        "suite-sim-quick",
        "method-half",
        f"method-{words.long}",
    ]
    files = [own_site / name for name in own]
    files += [published_site / name for name in ("index", "suite-surface-hard", "method-mirage")]
    for file in files:
        show(browser, file.with_suffix(".html"), width, scheme)
        assert browser.execute_script(audit, width) == [], file.name
        chart = browser.execute_script("return document.querySelector('picture img')?.currentSrc")
        assert not chart or chart.endswith(".dark.svg") == (scheme == "dark")
    paper = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
    assert (paper == "rgb(255, 255, 255)") == (scheme == "light")
    assert not browser.get_log("browser")


@NEEDS_BROWSER
@pytest.mark.parametrize("width", [390, 1280])
def test_the_keyboard_reaches_every_control(browser, own_site, width):
    show(browser, own_site / "suite-odd.html", width)
    count = browser.execute_script(
        """const controls = [...document.querySelectorAll("a, button, select, summary, .scroll")];
           window.waiting = new Set(controls.filter((control) => control.checkVisibility()));
           addEventListener("focusin", ({ target }) => {
             if (getComputedStyle(target).outlineStyle !== "none") waiting.delete(target);
           });
           return waiting.size;"""
    )
    browser.find_element(By.TAG_NAME, "body").send_keys(Keys.TAB * count)
    assert (
        count > 25 and browser.execute_script("return [...waiting].map((x) => x.outerHTML)") == []
    )


@NEEDS_BROWSER
def test_rows_that_lack_cases_sort_last(browser, stored, tmp_path, no_charts):
    stored({"a": [-1, -1], "b": [-5, -5], "part": [-3, None], "none": ["error"] * 2})
    rirbench.report(format="html")
    show(browser, tmp_path / "site/suite-made-up.html")

    def sorted_by(heading):
        browser.find_element(By.XPATH, f"//button[.='{heading}']").send_keys(Keys.ENTER)
        return [name.text for name in browser.find_elements(By.CSS_SELECTOR, "tbody .method")]

    assert sorted_by("All") == ["b", "a", "part", "none"]
    assert sorted_by("All") == ["a", "b", "part", "none"]
    assert sorted_by("a") == ["b", "part", "a", "none"]


@NEEDS_BROWSER
def test_any_two_pictures_stand_side_by_side(browser, own_site, words):
    def shown():
        images = browser.find_elements(By.CSS_SELECTOR, "#gallery figure:not([hidden]) img")
        return [image.get_attribute("alt") for image in images], [image.rect for image in images]

    show(browser, own_site / "suite-odd.html")
    assert [text.split()[0] for text in shown()[0]] == ["kernel", "li"]
    for name, key in [("case", Keys.END), ("method", "li"), ("beside", "half")]:
        browser.find_element(By.NAME, name).send_keys(key)
    texts, (left, right) = shown()
    assert texts == [f"{name} on room={words.formula},direction=20" for name in ("li", "half")]
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    show(browser, own_site / "suite-sim-quick.html")
    assert [
        row.text for row in browser.find_elements(By.CSS_SELECTOR, ".own .method") if row.text
    ] == ["mine (yours)"]


@NEEDS_BROWSER
@pytest.mark.data
def test_a_visitor_can_hear_the_truth_and_two_methods(browser, root, tmp_path, no_charts):
    choice = {"suite": "furnished-volume", "methods": "kernel", "where": "room=0,known=16"}
    rirbench.report(root / "leaderboards", format="html", metrics="nmse", **choice)
    show(browser, tmp_path / "site/task-field.html", 390)
    seconds = browser.execute_async_script(
        """const loaded = (player) => new Promise((done) => {
             player.onloadedmetadata = player.onerror = () => done(player.duration);
             player.preload = "metadata";
             player.load();
           });
           Promise.all([...document.querySelectorAll("audio")].map(loaded)).then(arguments[0]);"""
    )
    assert len(seconds) == 3 and min(seconds) > 5
    assert sum(file.stat().st_size for file in Path("site").rglob("*.wav")) < 2e6
    errors = re.findall(
        r"kernel\. The error .* is (\S+) dB", browser.find_element(By.TAG_NAME, "main").text
    )
    assert float(errors[0]) < float(errors[1]) - 2
    browser.find_element(By.TAG_NAME, "h1").click()  # A page may play only after a click.
    paused = browser.execute_async_script(
        """const players = [...document.querySelectorAll("audio")];
           players.forEach((player) => (player.muted = true));
           await players[0].play();
           await players[2].play();
           arguments[0](players.map((player) => player.paused));"""
    )
    assert paused == [True, True, False]


def text_of(browser, selector):
    return [" ".join(x.text.split()) for x in browser.find_elements(By.CSS_SELECTOR, selector)]


@NEEDS_BROWSER
def test_the_front_page_first_says_what_to_use_and_its_cost(browser, published, published_site):
    show(browser, published_site / "index.html")
    rows = rirbench.load(published, suite="kth").groupby("method")[["nmse", "cpu_seconds"]]
    means = rows.mean().sort_values("nmse")
    best, seconds = means.index[0], means.cpu_seconds.iloc[0]
    assert text_of(browser, ".advice") == [
        f"On the measured data of kth, use {best}†. It takes {seconds:.2g} s a case."
    ]
    quicker = [x.rstrip("†") for x in text_of(browser, "#advice-interp tbody th")]
    assert len(quicker) > 2 and means.loc[quicker].cpu_seconds.is_monotonic_decreasing
    top = {x: browser.find_element(By.CSS_SELECTOR, x).rect["y"] for x in (".advice", ".caveat")}
    assert top[".advice"] < 800 < top[".caveat"]
    link = browser.find_element(By.LINK_TEXT, "the repository")
    assert link.get_attribute("href") == "https://example.org/rirbench"


def test_the_advice_has_the_numbers_of_the_table_that_it_links_to(
    root, read, monkeypatch, no_charts
):
    monkeypatch.setattr(pages, "other_tables", lambda *_: [])
    rirbench.report(
        root / "leaderboards", format="html", pictures="none", suite="kth,reverb,r3vival"
    )
    tables = soup("site/index.html").select(".tasks table")
    for table in tables:
        link = table.find_previous(class_="advice").a
        linked = read.html(Path("site", link["href"]).read_text("utf-8"))[0]
        for row in table.tbody.select("tr"):
            name, value, seconds = map(words_of, row.select("th, td"))
            _, _, overall, *_, time = linked[name].values()
            assert [value, seconds] == [overall.split()[0], time]
    assert len(tables) == 3


def test_measured_and_simulated_suites_stand_apart(root, no_charts):
    choice = {"suite": "kth,furnished-line,estick", "methods": "li", "metrics": "nmse"}
    rirbench.report(root / "leaderboards", format="html", pictures="none", **choice)
    groups = soup("site/index.html").select(".group")
    assert {x.text: x.find_next(class_="card")["id"] for x in groups} == {
        "The measured core": "card-kth",
        "The simulated core": "card-furnished-line",
        "More measured suites": "card-estick",
    }


@NEEDS_BROWSER
@pytest.mark.parametrize("page", ["index", "suite-kth", "method-kernel"])
def test_every_table_has_its_numbers_as_csv(browser, published_site, page):
    show(browser, published_site / f"{page}.html")
    tables = browser.execute_script(
        """const links = [...document.querySelectorAll("a[download]")];
           return [...document.querySelectorAll("table")].map((table, index) => [
             links[index].getAttribute("href"),
             [...table.tBodies[0].rows].map((row) => row.textContent),
           ]);"""
    )
    assert tables
    for file, rows in tables:
        figures = pd.read_csv(published_site / file)
        first = figures.select_dtypes("number").iloc[:, 0]
        for value, row in zip(first, rows, strict=True):
            assert pd.isna(value) or any(f"{value:z.{n}f}" in row for n in (1, 2, 3)), (file, row)


def test_a_name_in_a_download_is_no_formula(stored, no_charts):
    stored({"a": [-1, -2]})
    rirbench.report(format="html", names={"a": "=1+1"})
    link = soup("site/suite-made-up.html").select_one("a[download]")
    assert pd.read_csv(Path("site", link["href"])).method.item() == "'=1+1"


@NEEDS_BROWSER
def test_a_methods_page_explains_it_once_and_in_words(browser, published_site):
    def page(name):
        show(browser, published_site / f"method-{name}.html")
        return text_of(browser, "main")[0]

    assert all(x in page("dp") for x in ("fed with noise", "Tuned on Simulated rooms", "Pezzoli"))
    text = page("adaptive-kernel")
    assert text.count("In short frames") == 1 and "cite rirbench: @misc{rirbench," in text
    assert "curved=True Whether wavefronts are curved" in text
    assert "kth (chance)" not in page("zero")
    show(browser, published_site / "suite-kth.html")
    assert "by room and channels kept" in text_of(browser, "h2")[0]
    assert not [file for file in published_site.glob("*.html") if "`" in soup(file).get_text()]


def test_every_shipped_method_says_what_it_and_its_options_do():
    for method in (variant.method for variant in installed().offered if variant.shipped):
        meanings = option_meanings(installed(), method, shipped=True)
        assert len(method.description) > 60, method.name
        assert all(map(meanings.get, default_options(method))), method.name


@NEEDS_BROWSER
def test_a_phone_shows_no_part_of_a_number(browser, published_site):
    shown = """const done = arguments[1], region = document.querySelector(".scroll");
        region.style.scrollSnapType = "none"; // A finger can hold it anywhere.
        region.scrollLeft -= arguments[0];
        requestAnimationFrame(() => requestAnimationFrame(() => done(
          [...region.querySelectorAll("tbody td:not(.place, [data-cut])")].map((cell) => {
            const text = document.createRange();
            text.selectNodeContents(cell);
            const { left, right } = text.getBoundingClientRect();
            const start = cell.parentElement.querySelector(".method").getBoundingClientRect().right;
            const end = region.getBoundingClientRect().right;
            return [cell.textContent, left >= start && right <= end];
          }))));"""
    show(browser, published_site / "suite-kth.html", 390)
    browser.find_element(By.XPATH, "//button[.='Seconds']").click()
    cells = browser.execute_async_script(shown, 0)
    assert ["533", True] in cells
    for _ in range(6):
        assert cells and all(is_whole for _, is_whole in cells)
        cells = browser.execute_async_script(shown, 17)


@NEEDS_BROWSER
def test_a_phone_shows_a_heading_only_with_its_numbers(browser, published_site):
    shown = """const done = arguments[1], region = document.querySelector(".scroll");
        if (arguments[0] !== null) region.scrollLeft = arguments[0];
        const shows = (cell) => cell.lastElementChild?.checkVisibility({ opacityProperty: true })
          ?? getComputedStyle(cell).color !== "rgba(0, 0, 0, 0)";
        requestAnimationFrame(() => requestAnimationFrame(() => done(
          [...region.querySelector("table").rows].map((row) => [...row.cells].map(shows)))));"""
    show(browser, published_site / "suite-kth.html", 390)
    for left in range(0, 300, 50):
        headings, *rows = browser.execute_async_script(shown, left)
        assert all(row == headings for row in rows)
    for tabs in range(1, len(headings) + 1):
        browser.find_element(By.CSS_SELECTOR, ".scroll").send_keys(Keys.TAB * tabs)
        browser.execute_async_script(shown, None)
        assert not browser.find_elements(By.CSS_SELECTOR, "[data-cut] :focus")


@NEEDS_BROWSER
@pytest.mark.parametrize("width", [390, 1280])
def test_a_chart_can_be_enlarged(browser, published_site, width):
    show(browser, published_site / "suite-kth.html", width, "dark")
    (small := browser.find_element(By.CSS_SELECTOR, ".charts img")).click()
    large = browser.find_element(By.CSS_SELECTOR, ":popover-open img")
    assert large.rect["width"] > 1.7 * small.rect["width"]
    assert large.get_attribute("alt") == small.get_attribute("alt")
    large.click()
    assert not browser.find_elements(By.CSS_SELECTOR, ":popover-open")


@NEEDS_BROWSER
@pytest.mark.parametrize("width", [390, 1280])
def test_ones_own_method_is_on_the_first_screen(browser, own_site, published_site, width):
    show(browser, own_site / "index.html", width)
    first = browser.find_element(By.CSS_SELECTOR, "main [href^=method-]")
    assert first.text.startswith(("half", "mine")) and first.rect["y"] < 400
    assert "mine (yours)" in text_of(browser, "#yours a")
    assert not soup(published_site / "index.html").select("#yours")


@NEEDS_BROWSER
def test_a_card_gives_ones_own_rank(browser, tmp_path, no_charts):
    rirbench.run(
        "interp",
        rirbench.Method("mine", task="interp", solve=lambda x: x.rirs / 2),
        out="results",
        recheck=False,
        jobs=0,
    )
    table = json.loads(rirbench.report(format="json", with_published=True))["suites"][0]["tables"][
        0
    ]
    ranks = {row["method"]: row["cells"][-1]["rank"] for row in table["rows"]}
    rirbench.report(format="html", with_published=True, pictures="none", metrics="nmse")
    show(browser, tmp_path / "site/index.html")
    (own,) = text_of(browser, "#card-sim-quick li.own")
    assert text_of(browser, "#yours li.own") == [own]
    assert ranks["mine"] > 10 and own.endswith(f"Rank {ranks['mine']} of {len(ranks)}")


@NEEDS_BROWSER
def test_places_are_counted_by_rank(browser, stored, tmp_path, no_charts):
    for suite, (b, c) in {"one": (-5, -5.1), "two": (-5.1, -5)}.items():
        stored(
            {
                "a": [-20] * 8,
                "b": [b, b, -4, -4, -6, -6, -5, -5],
                "c": [c, c, -6, -6, -4, -4, -5, -5],
            },
            suite=suite,
        )
    rirbench.report(format="html")
    show(browser, tmp_path / "site/index.html")
    assert sorted(text_of(browser, ".leaders li")) == [
        "a ranks first on 2 of 2 suites.",
        "b ranks second on 2 of 2 suites.",
        "c ranks second on 2 of 2 suites.",
    ]


@NEEDS_BROWSER
def test_a_picture_says_what_it_shows_and_a_small_error_can_be_seen(browser, own_site):
    show(browser, own_site / "suite-odd.html")
    captions = text_of(browser, "#gallery figure:not([hidden]) figcaption")
    assert len(captions) == 2 and all("Its scales follow from the truth" in x for x in captions)
    assert "same colour scale" not in text_of(browser, "#gallery")[0]
    (case,) = rirbench.cases("furnished-line", limit=1)
    figure = Figure()
    shown = draw_case(
        figure, case.problem, case.truth, rirbench.InterpEstimate(rirs=1.1 * case.truth)
    )
    assert re.search(r"shows \d+ to \d+ ms of the 128 ms", shown)
    errors = figure.axes[3].images[0]
    assert np.ptp(errors.norm(errors.get_array())) > 0.5


def test_workers_draw_the_same_site(stored, monkeypatch):
    for suite in "abcdefgh":
        stored({"a": [-1, -2], "b": [-2, -3]}, suite=suite)
    for cores in (1, 2):
        monkeypatch.setattr(workers, "available_cores", lambda cores=cores: cores)
        rirbench.report(format="html", output=f"site{cores}", names={"a": "A"}, order="a")
    alone, together = (
        {x.name: x.read_bytes() for x in Path(top).rglob("*.*")} for top in ("site1", "site2")
    )
    assert len(alone) > 20 and alone == together


@NEEDS_BROWSER
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_the_manual_is_built_with_the_site_and_searched_offline(
    browser, root, stored, tmp_path, no_charts
):
    assert build_main(["-qW", "-d", "doctrees", str(root / "docs"), "site/manual"]) == 0
    shipped = {name: {"shipped": True} for name in ("kernel", "dp", "dp-paper", "li")}
    stored(dict.fromkeys([*shipped, "cs"], (-1, -2)), entries=shipped)
    rirbench.report(format="html")
    sections = {
        "task-interp": "The task interp",
        "method-kernel": "kernel",
        "method-dp": "dp-paper and dp",
        "method-dp-paper": "dp-paper and dp",
        "method-li": "Methods",
    }
    for page, heading in sections.items():
        link = soup(f"site/{page}.html").main.select_one("[href^=manual]")
        file, anchor = link["href"].split("#")
        assert words_of(soup(Path("site", file)).find(id=anchor).find()).rstrip("¶") == heading
    assert not soup("site/method-cs.html").main.select("[href^=manual]")  # This cs is a user's.
    show(browser, tmp_path / "site/index.html")
    browser.find_element(By.LINK_TEXT, "Manual").click()
    browser.find_element(By.NAME, "q").send_keys("deconvolve", Keys.ENTER)
    WebDriverWait(browser, 60).until(
        lambda x: x.find_element(By.LINK_TEXT, "rirbench.deconvolve")
    ).click()
    assert "The sound that was played (time,)" in text_of(browser, "article")[0]
    on_the_site = {"../index.html", *(f"../suite-{name}.html" for name in installed().suites)}
    for file in Path("site/manual").glob("*.html"):
        for element in soup(file).select("[src], link[href], article a[href]"):
            target = (element.get("src") or element["href"]).partition("#")[0].partition("?")[0]
            is_outside = element.name == "a" and (target in on_the_site or "://" in target)
            assert is_outside or (file.parent / target).exists(), (file.name, target)
    browser.get_log("browser")
