"""The orders of the synthetic shop."""

import datetime

import numpy as np
import pyarrow as pa

from tidemine.data.labels import text_array
from tidemine.data.synthetic import catalogue
from tidemine.data.synthetic.catalogue import PRODUCTS, STORES, Planted
from tidemine.data.thresholds import whole
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int64s, Mask
from tidemine.runtime.errors import TidemineError

_DAY = 86_400
_OPENING_HOURS = 8, 21
_WEEKDAY_TRADE = np.array([0.9, 0.85, 0.85, 0.95, 1.2, 1.4, 0.85])
_ORDERS_PER_CUSTOMER = 30
_MEAN_SIZE = 7.5
_CHUNK = 4096
_CODE = {product.name: code for code, product in enumerate(PRODUCTS)}


def shop(
    orders: int = 30_000,
    *,
    start: str | datetime.date = "2025-01-01",
    days: int = 365,
    customers: int | None = None,
    seed: int = 0,
) -> pa.Table:
    """Synthetic grocery sales: a row for each product of each order, in order of time.

    The columns are order_id, product, category, department, store, region, customer, bought_at,
    quantity and price (of one unit). There is one customer for every 30 orders, unless `customers`
    says otherwise. The constants of this package, such as PLANTED_RULES, say what is to be found.
    """
    orders = whole("orders", orders)
    if customers is None:
        customers = max(len(catalogue.HABITS), orders // _ORDERS_PER_CUSTOMER)
    random = np.random.default_rng(whole("seed", seed, least=0))
    times = _draw_times(random, orders, _day_number(start), whole("days", days))
    buyers = _draw_buyers(random, orders, whole("customers", customers))
    home = random.integers(1, len(STORES) + 1, customers + 1)[buyers]
    stores = np.where(random.random(orders) < 0.85, home, random.permutation(home))

    bought = _draw_products(random, times // _DAY)
    _plant(random, bought, times, buyers)
    order, product = np.nonzero(bought)

    details = catalogue.products().take(arrays.to_arrow(product))
    columns = {
        "order_id": arrays.to_arrow(order + 1),
        **{name: details[name] for name in ("product", "category", "department")},
        "store": arrays.to_arrow(stores[order]),
        "region": text_array(STORES.values()).take(arrays.to_arrow(stores[order] - 1)),
        "customer": arrays.to_arrow(buyers[order]),
        "bought_at": arrays.to_arrow(times[order] * 1_000_000).view(pa.timestamp("us")),
        "quantity": arrays.to_arrow(random.geometric(0.75, len(order))),
        "price": details["price"],
    }
    return catalogue.labelled(pa.Table.from_arrays(list(columns.values()), list(columns)))


def _day_number(date: str | datetime.date) -> int:
    """Days since 1970."""
    try:
        return (datetime.date.fromisoformat(str(date)) - datetime.date(1970, 1, 1)).days
    except ValueError:
        raise TidemineError(f"`start` must be a date such as 2025-01-01; got {date!r}.") from None


def _draw_times(random: "np.random.Generator", orders: int, first: int, days: int) -> Int64s:
    """Ascending seconds since 1970, with more trade at the weekend."""
    calendar = np.arange(first, first + days)
    trade = _WEEKDAY_TRADE[(calendar + 3) % 7]  # 1970 began on a Thursday
    seconds = random.integers(_OPENING_HOURS[0] * 3600, _OPENING_HOURS[1] * 3600, orders)
    return np.sort(random.choice(calendar, orders, p=trade / trade.sum()) * _DAY + seconds)


def _draw_buyers(random: "np.random.Generator", orders: int, customers: int) -> Int64s:
    """Customers from 1 up. Those with a habit are regulars."""
    loyalty = random.gamma(3, 1 / 3, customers)
    loyalty[: len(catalogue.HABITS)] = 4
    return 1 + random.choice(customers, orders, p=loyalty / loyalty.sum())


def _daily_shares(days: Int64s) -> Floats:
    """Each product's share of the sales of each day."""
    shares = np.tile([product.popularity for product in PRODUCTS], (len(days), 1))
    for name, month in catalogue.SEASONS.items():
        phase = 2 * np.pi * (days / 365.2425 - (month - 0.5) / 12)
        shares[:, _CODE[name]] *= np.exp(2 * np.cos(phase)) / np.i0(2)
    return shares / shares.sum(axis=1, keepdims=True)


def _draw_products(random: "np.random.Generator", days: Int64s) -> Mask:
    """Orders by products. Within an order, products depend only on its size and the season."""
    shares = _daily_shares(np.arange(days[0], days[-1] + 1)).astype(np.float32)
    sizes = random.gamma(1.8, _MEAN_SIZE / 1.8, (len(days), 1)).astype(np.float32)
    bought = np.empty((len(days), len(PRODUCTS)), np.bool_)
    for at in range(0, len(days), _CHUNK):
        rows = slice(at, at + _CHUNK)
        missed = np.exp(-sizes[rows] * shares[days[rows] - days[0]])
        bought[rows] = random.random(missed.shape, np.float32) > missed
    empty = np.flatnonzero(~bought.any(axis=1))
    usual = shares.mean(axis=0, dtype=np.float64)
    bought[empty, random.choice(len(PRODUCTS), len(empty), p=usual / usual.sum())] = True
    return bought


def _plant(random: "np.random.Generator", bought: Mask, times: Int64s, buyers: Int64s) -> None:
    def fires(rule: Planted) -> Mask:
        holds = bought[:, [_CODE[name] for name in rule.antecedent]].all(axis=1)
        return holds & (random.random(len(bought)) < rule.chance)

    for rule in catalogue.PLANTED_RULES:
        bought[fires(rule), _CODE[rule.consequent]] = True

    change, changed = catalogue.PLANTED_CHANGE, times >= _day_number(catalogue.CHANGE_DATE) * _DAY
    bought[fires(change) & changed, _CODE[change.consequent]] = True

    visits = np.argsort(buyers, kind="stable")
    this, following = visits[:-1], visits[1:]
    wait = times[following] - times[this]
    soon = (buyers[this] == buyers[following]) & (wait <= catalogue.SEQUENCE_DAYS * _DAY)
    for rule in catalogue.PLANTED_SEQUENCES:
        bought[following[fires(rule)[this] & soon], _CODE[rule.consequent]] = True

    for customer, names in catalogue.HABITS.items():
        rows = np.flatnonzero((buyers == customer) & (random.random(len(bought)) < 0.9))
        bought[rows[:, None], [_CODE[name] for name in names]] = True
