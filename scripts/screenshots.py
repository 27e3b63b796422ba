"""Make the pictures of the docs from the synthetic shop: ``python -m scripts.screenshots``."""

import tempfile
from pathlib import Path

import tidemine as tm
from scripts import browsing

IMAGES = Path(__file__).parent.parent / "docs" / "images"
SHOTS = {
    "rules": ("?support=1&confidence=20", "light", 1020),
    "rule": ("?support=1&confidence=20&if=tortilla+chips&then=guacamole", "dark", 860),
    "compare": ("?view=compare&a.to=2025-06-30&b.from=2025-07-01", "light", 980),
}


def shoot(browser, name, url, scheme, width, height):
    page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
    page.goto(url)
    browsing.settle(page)
    page.screenshot(path=IMAGES / f"{name}.png")
    page.close()


def main():
    with tempfile.TemporaryDirectory() as folder, browsing.chromium() as browser:
        roles = {"basket": "order_id", "item": "product", "customer": "customer"}
        shop = tm.Warehouse.create(
            Path(folder, "shop.tm"), **roles, time="bought_at", quantity="quantity", every="week"
        )
        shop.append(tm.synthetic.shop())
        report = Path(folder, "report.html")
        tm.rules(shop, min_support=0.01, min_confidence=0.3).write(report)
        shoot(browser, "report", report.as_uri(), "light", 1120, 940)
        with browsing.explorer("shop.tm", folder) as url:
            for name, (query, scheme, height) in SHOTS.items():
                shoot(browser, name, url + query, scheme, 1440, height)


if __name__ == "__main__":
    main()
