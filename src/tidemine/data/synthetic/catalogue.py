"""What the synthetic shop sells, and the facts that are planted in its orders."""

import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tidemine.data.labels import text_array
from tidemine.runtime import arrays


class Planted(NamedTuple):
    """Buying all of `antecedent` brings `consequent` with this chance, beyond its own sales."""

    antecedent: tuple[str, ...]
    consequent: str
    chance: float


class Product(NamedTuple):
    name: str
    category: str
    department: str
    price: float
    popularity: float


PLANTED_RULES = (
    Planted(("pasta",), "tomato sauce", 0.6),
    Planted(("burgers",), "burger buns", 0.7),
    Planted(("gin",), "tonic water", 0.65),
    Planted(("nappies",), "baby wipes", 0.6),
    Planted(("shampoo",), "conditioner", 0.5),
    Planted(("mozzarella", "tomatoes"), "basil", 0.75),
)
"""Rules that hold within one order, all year and in every store."""

CHANGE_DATE = datetime.date(2025, 7, 1)

PLANTED_CHANGE = Planted(("tortilla chips",), "guacamole", 0.6)
"""A rule that holds from CHANGE_DATE on, and not before."""

SEQUENCE_DAYS = 14

PLANTED_SEQUENCES = (
    Planted(("coffee maker",), "coffee filters", 0.8),
    Planted(("razor",), "razor blades", 0.7),
    Planted(("flower seeds",), "plant food", 0.7),
)
"""The consequent joins the customer's next order, if that comes within SEQUENCE_DAYS."""

HABITS = {
    1: ("anchovies", "marzipan"),
    2: ("candles", "pickled eggs", "sherry"),
    3: ("liquorice", "shoe polish"),
}
"""Rare products that one customer nearly always buys together: a huge lift that means nothing."""

BEST_SELLERS = ("milk", "bread", "bananas", "eggs")
"""In so many orders that rules which end in them have a high confidence by chance."""

SEASONS = {
    "strawberries": 6,
    "ice cream": 7,
    "sunscreen": 7,
    "charcoal": 7,
    "pumpkin": 10,
    "mince pies": 12,
    "mulled wine": 12,
    "soup": 1,
    "cough drops": 1,
}
"""The month in which each seasonal product sells most."""

STORES = {
    1: "north",
    2: "north",
    3: "east",
    4: "east",
    5: "south",
    6: "south",
    7: "west",
    8: "west",
}
"""The region of each store."""

# department / category: product, price, popularity; ...
_SHELVES = """
produce / fruit: bananas 1.10 42; apples 2.20 20; oranges 2.40 11; grapes 2.60 10; lemons 0.90 6
produce / fruit: pears 2.10 5; strawberries 3.20 7
produce / vegetables: tomatoes 1.80 22; potatoes 1.90 17; onions 1.00 16; carrots 0.80 14
produce / vegetables: peppers 1.70 9; mushrooms 1.50 8; broccoli 1.20 7; pumpkin 2.50 1.5
produce / salad: lettuce 1.00 10; cucumber 0.90 9; avocado 1.40 6; spinach 1.80 4
produce / herbs: basil 1.20 1.5; parsley 1.00 2; garlic 0.60 6
dairy / milk and eggs: milk 1.30 65; eggs 2.70 32; oat drink 1.90 5; cream 1.50 6
dairy / cheese: cheddar 3.40 16; mozzarella 1.60 12; feta 2.20 4; brie 2.90 3; parmesan 3.80 3
dairy / butter and yoghurt: butter 2.50 17; yoghurt 1.40 20
bakery / loaves and rolls: bread 1.60 52; baguette 1.20 8; bagels 1.90 5; burger buns 1.50 1.2
bakery / cakes: croissants 2.30 6; muffins 2.40 4; mince pies 2.80 2
meat and fish / meat: chicken 5.60 17; minced beef 4.80 10; bacon 3.10 9; sausages 3.30 8
meat and fish / meat: ham 2.60 10; burgers 4.20 5
meat and fish / fish: salmon 6.50 5; cod 5.90 3; prawns 4.90 2
pantry / pasta and rice: pasta 1.20 12; rice 1.80 9; noodles 1.40 4
pantry / sauces: tomato sauce 1.90 3; pesto 2.40 2.5; ketchup 2.10 4; mayonnaise 2.30 4
pantry / tins and jars: baked beans 0.90 9; tuna 1.60 6; soup 1.50 6; chickpeas 0.80 3
pantry / tins and jars: anchovies 1.90 0.06; pickled eggs 2.60 0.05
pantry / baking: flour 1.20 4; sugar 1.10 5; olive oil 6.20 4; marzipan 2.20 0.06
pantry / breakfast: cereal 2.90 12; oats 1.50 5; jam 2.00 4; honey 3.40 3; peanut butter 2.70 3
snacks / savoury snacks: crisps 1.70 13; tortilla chips 1.80 7; nuts 2.90 4; crackers 1.50 4
snacks / dips: guacamole 2.20 1.2; hummus 1.60 4
snacks / sweets: chocolate 1.90 15; biscuits 1.40 13; liquorice 1.30 0.06
frozen / frozen meals: pizza 3.60 8; fish fingers 3.00 4; frozen peas 1.40 6; oven chips 2.20 6
frozen / frozen desserts: ice cream 3.50 6
drinks / hot drinks: coffee 4.60 11; tea 2.60 9; cocoa 2.90 1.5
drinks / soft drinks: orange juice 2.30 12; cola 1.90 11; water 0.80 10; tonic water 1.30 1.2
drinks / beer and wine: beer 5.50 10; red wine 7.90 7; white wine 7.50 6; mulled wine 5.90 1.2
drinks / spirits: gin 17.00 3; whisky 22.00 1.2; sherry 9.50 0.06
household / cleaning: washing-up liquid 1.60 5; detergent 6.40 4; bin bags 2.20 3
household / cleaning: shoe polish 2.50 0.05
household / paper goods: toilet roll 4.50 11; kitchen roll 2.60 5; coffee filters 1.80 0.3
household / home: batteries 4.20 1.5; candles 3.50 0.1; coffee maker 29.00 0.8
household / garden: charcoal 6.00 1.2; flower seeds 2.00 0.9; plant food 4.40 0.3
health / hair care: shampoo 3.20 5; conditioner 3.20 1
health / toiletries: toothpaste 2.30 5; soap 1.40 4; razor 8.00 0.9; razor blades 9.50 0.3
health / medicines: sunscreen 7.00 1.2; cough drops 1.70 2; painkillers 1.20 3
health / baby: nappies 7.50 4; baby wipes 1.50 1
"""


def _read_shelves() -> list[Product]:
    found = []
    for line in _SHELVES.strip().splitlines():
        shelf, entries = line.split(": ")
        department, category = shelf.split(" / ")
        for entry in entries.split("; "):
            name, price, popularity = entry.rsplit(" ", 2)
            found.append(Product(name, category, department, float(price), float(popularity)))
    return found


PRODUCTS = _read_shelves()


def products() -> pa.Table:
    """The synthetic shop's product table: product, category, department and price."""
    names, categories, departments, prices, _ = zip(*PRODUCTS, strict=True)
    columns = [
        *map(text_array, (names, categories, departments)),
        arrays.to_arrow(np.array(prices)),
    ]
    return labelled(pa.Table.from_arrays(columns, ["product", "category", "department", "price"]))


def labelled(table: pa.Table) -> pa.Table:
    """`table`, marked so that no copy of it is taken for real sales."""
    return table.replace_schema_metadata({"synthetic": "Invented by tidemine; not real sales."})
