"""The explorer and the report in headless Chromium, checked against the library."""

import pytest
from playwright.sync_api import expect

import tidemine as tm
from scripts.browsing import settle
from tidemine.results import views
from tidemine.verbs.trend import trend

NASTY = "<script>window.hit=1</script><img src=x onerror=window.hit=1>"
ROWS = """(rows) => rows.map((row) => [...row.cells].map((cell) =>
  [...cell.querySelectorAll(".item")].map((x) => x.textContent).join(" + ") || cell.textContent
))"""


def visit(page, url):
    page.goto(url)
    settle(page)


def shown(page):
    settle(page)
    return page.locator("tbody tr").evaluate_all(ROWS)


def rows_of(result):
    columns = [c.cells for c in views.screen_columns(result.head(12)) if c.name and any(c.cells)]
    return list(map(list, zip(*columns, strict=True)))


def plotted(page, selector, axis):
    settle(page)
    return page.locator(selector).evaluate_all(f"(charts) => charts.map((c) => c.data[0].{axis})")


def test_filter_slide_search_sort_and_download(page, url, shop, folder):
    visit(page, url)
    assert shown(page) == rows_of(tm.rules(shop, min_confidence=0.1).highlights(12))

    page.get_by_label("Support in percent").fill("2")
    page.get_by_label("To", exact=True).fill("2025-06-30")
    page.locator("summary", has_text="store").click()
    for store in "37":
        page.get_by_role("checkbox", name=store).check()
    page.get_by_role("slider", name="Support").press("ArrowLeft")
    page.get_by_role("slider", name="Confidence").fill("6")
    spring = shop.where("store IN (3, 7) AND bought_at < '2025-07-01'")
    found = tm.rules(spring, 0.015, 0.3)
    assert shown(page) == rows_of(found.highlights(12))
    assert page.inner_text("h1") == f"{len(found):,} rules"

    page.get_by_role("button", name="All rules").click()
    page.get_by_role("combobox", name="Search product").fill("MIL")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Remove milk")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="lift").click()
    found = tm.rules(spring, 0.015, 0.3, include="milk").sort("lift")
    assert shown(page) == rows_of(found)
    assert sorted(plotted(page, ".chart", "y")[0]) == sorted(found["confidence"].to_pylist())

    page.get_by_label("Next page").click()
    assert shown(page) == rows_of(found[12:])
    page.reload()
    assert shown(page) == rows_of(found[12:])
    page.go_back()
    assert shown(page) == rows_of(found)

    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as("rules.csv")
    assert list(tm.read("rules.csv")) == list(found)
    assert list(tm.query(page.inner_text(".statement pre"))) == list(found)


def test_a_rule_opens_from_the_keyboard(page, url, shop):
    visit(page, f"{url}?support=1&in.region=west&period=month")
    west = shop.where("region = 'west'")
    rule = tm.rules(west, 0.01, 0.1).highlights(12)[1]
    page.locator("[name=row-0]").focus()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    settle(page)
    reading = page.inner_text(".reading p")
    assert f"Of the {rule['antecedent_count']:,} baskets with {rule['antecedent'][0]}" in reading
    assert f"{rule['confidence']:.1%} also hold" in reading
    assert f"{rule['customers']} customers" in reading
    months, stores = (
        trend(west, rule, by=by)["confidence"].to_pylist() for by in ("month", "store")
    )
    assert plotted(page, "dialog .chart", "y")[0] == months
    assert plotted(page, "dialog .chart", "x")[1] == sorted(stores, reverse=True)
    page.keyboard.press("Escape")
    expect(page.locator("[name=row-1]")).to_be_focused()
    assert "if=" not in page.url


def test_compare_sequences_warehouse_and_query(page, url, shop):
    visit(page, f"{url}?view=compare&change_support=3&a.to=2025-03-31&b.from=2025-06-01")
    page.locator("[name='b.from']").fill("2025-07-01")
    sides = shop.where("bought_at < '2025-04-01'"), shop.where("bought_at >= '2025-07-01'")
    assert shown(page) == rows_of(tm.compare(*sides, 0.03).unexplained())

    page.get_by_role("link", name="Sequences").click()
    rows, support = shown(page), page.get_by_label("Support in percent").input_value()
    steps = tm.sequences(shop, f"{support}%", max_length=2, max_gap="14d").rules(0.1).sort("lift")
    assert rows == rows_of(steps)
    assert len(steps) >= 100

    page.get_by_role("link", name="Estimates").click()
    for label, text in (("Counts, sums or averages", "avg(price)"), ("For each", "region")):
        page.get_by_label(label).fill(text)
        page.keyboard.press("Enter")
    assert shown(page) == rows_of(tm.estimate(shop, "avg(price)", by="region", learn=False))
    assert not (shop.path / "questions.jsonl").exists()

    page.get_by_role("link", name="Warehouse").click()
    rows = shown(page)
    assert [row[0] for row in rows[:12]] == shop.blocks()["block"].to_pylist()
    assert rows[12:] == rows_of(shop.model("common").result())

    page.get_by_role("link", name="Query").click()
    page.get_by_label("Statement").fill("MINE ITEMSETS FROM source\nHAVING count 5")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Line 2, column 14: expected")
    page.get_by_label("Statement").fill("MINE ITEMSETS FROM source USING top = 5")
    page.get_by_role("button", name="Run").click()
    assert shown(page) == rows_of(tm.itemsets(shop, top=5))


def test_a_stale_answer_never_replaces_a_newer_one(page, url, shop):
    # The older answer arrives last, although the page has given up on it.
    page.add_init_script("""
      const real = fetch;
      const gate = new Promise((open) => (window.release = open));
      window.fetch = async (address) => {
        const response = await real(address);
        if (address.includes("support=1.5")) await gate;
        return response;
      };""")
    visit(page, f"{url}?support=2&show=all")
    with page.expect_response(lambda response: "support=1.5" in response.url):
        page.get_by_role("slider", name="Support").press("ArrowLeft")
    page.get_by_role("slider", name="Support").press("ArrowLeft")
    settle(page)
    page.evaluate("release(); new Promise((done) => setTimeout(done, 200))")
    assert page.inner_text("h1") == f"{len(tm.rules(shop, 0.01, 0.1)):,} rules"


def test_an_explosion_an_empty_answer_and_a_stopped_server(page, serving):
    baskets = [list(range(40))] * 2 + [[0, 1]] * 8 + [[2]] * 10
    with serving(tm.transactions(baskets)) as url:
        visit(page, f"{url}?support=10&show=all")
        page.get_by_role("button", name="Use 15%").click()
        assert [row[:3] for row in shown(page)] == [["0", "1", "10"], ["1", "0", "10"]]
        page.get_by_role("slider", name="Support").press("End")
        expect(page.locator(".notice")).to_contain_text("Lower the support")
    page.route("**/api/**", lambda route: route.abort())  # its port is no longer ours
    page.get_by_role("slider", name="Support").press("ArrowLeft")
    expect(page.get_by_role("alert")).to_contain_text("The explorer has stopped")


def check_names_are_text(page):
    assert NASTY in page.inner_text("tbody >> nth=0")
    page.locator(".chart").first.scroll_into_view_if_needed()
    page.locator(".chart .point").first.hover(force=True)
    expect(page.locator(".hovertext").first).to_contain_text("<script>window.hit=1</")
    assert page.locator("main img, main script, dialog img").count() == 0
    assert page.evaluate("window.hit") is None


def test_markup_in_a_name_is_text_in_the_explorer(page, serving):
    with serving(tm.transactions([[NASTY, "tea"]] * 9 + [["jam"]] * 9)) as url:
        visit(page, f"{url}?show=all")
        check_names_are_text(page)
        page.get_by_role("combobox", name="Search item").fill("<s")
        page.get_by_role("option", name=NASTY).click()
        settle(page)
        page.locator(".chart .point").first.click(force=True)
        expect(page.locator(".reading")).to_contain_text(NASTY)
        assert page.evaluate("window.hit") is None


def test_a_report_works_offline_and_keeps_markup_as_text(page, folder):
    tm.rules([[NASTY, "tea"]] * 3 + [["tea"], ["jam"]], min_count=1).write("report.html")
    visit(page, (folder / "report.html").as_uri())
    check_names_are_text(page)
    for wanted in (["100.0%", "75.0%"], ["75.0%", "100.0%"]):
        page.get_by_role("button", name="confidence").click()
        assert [row[4] for row in shown(page)] == wanted
    page.get_by_label("Search the rows").fill("75")
    expect(page.locator("tbody tr:visible")).to_have_count(1)


@pytest.mark.parametrize("query", ["support=2", "view=warehouse"])
def test_a_phone_needs_no_sideways_scrolling(page, url, query):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, f"{url}?{query}")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
