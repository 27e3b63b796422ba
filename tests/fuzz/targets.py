"""Each parser, with an input that is right and a use of what was read.

A target takes the `Change` of one case, which picks among its samples and mutates them.
"""

import functools
import gzip
import io
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import tidemine as tm
from tidemine.data.readers.opening import read_table

SALES = """\
Sales report

order,who,day,at,product,qty,price
1,h1,2017-03-30,09:30,tea,2,1.50
1,h1,2017-03-30,09:30,"jam, red",1,2
2,h2,2017-04-02,14:05,tea,1,"1,234.5"
2,h2,2017-04-02,14:05,oat,-1,3
3,h1,2017-04-21,18:00,tea,1,1.50
3,h1,2017-04-21,18:00,oat,1,3
"""
ROLES = {"basket": "order", "item": "product", "customer": "who", "time": "day", "quantity": "qty"}
PEOPLE = "age;plan;paid;left\n30;free;1,5;no\n41;pro;2,25;yes\n;pro;7;yes\n25;free;0,5;no\n"
COLUMNS = [
    "1\n-2\n30",
    "1.234,5\n2,5\n3 €",
    "1e3\n.5\nNA\ninf",
    "21/04/2017\n1/4/17\n",
    "21 Apr 2017 2:05 PM\nApril 1st, 2017",
    "2017-04-21T14:05:09.5+02:00\n2017-04-01 08:00 UTC",
    "20170421\n20170401",
    "14:05\n9:00:01",
]
CONDITIONS = [
    "qty > 0 AND day >= '2017-04-01' OR NOT product IN ('tea', 7)",
    "price BETWEEN 1 AND 2.5 AND lower(who) LIKE 'h%' AND \"at\" < '12:00'",
    "CASE WHEN month(day) = 4 THEN qty / 2 ELSE CAST(price AS INT) END <> 1 -- note",
    "list_contains(list_transform([1, 2], lambda x: x + qty), 3) AND day + INTERVAL 1 DAY > day",
]
STATEMENTS = [
    "MINE CLOSED RULES FROM sales WHERE qty > 0 HAVING support >= 10% AND lift BETWEEN 0.5 AND 9 "
    "AND SIZE(head) <= 1 AND NOT body CONTAINS ('oat') ORDER BY lift DESC LIMIT 5",
    "MINE ITEMSETS FROM 'sales.csv' BASKET \"order\" ITEM product HAVING count >= 1 OR "
    "support > 0.5 USING max_length = 3, max_results = 100; EXPLAIN MINE RULES FROM sales",
    "MINE SEQUENTIAL RULES FROM sales HAVING count >= 1 USING max_gap = '30d' LIMIT 2",
    "SELECT RULES FROM found WHERE confidence > 0.5 AND head IS ('tea') HIGHLIGHTS 2",
    "MINE ITEMSETS FROM sales TAXONOMY 'shelves.csv' ITEM product LEVELS aisle AT aisle",
]
SHELVES = "product,name,aisle,floor\ntea,Tea,drinks,1\noat,Oat,food,1\noat,Oat,drinks,2\n"

TARGETS = {}


def target(function):
    TARGETS[function.__name__] = function
    return function


def file(name, data):
    Path(name).unlink(missing_ok=True)  # an earlier reader may still have it mapped
    Path(name).write_bytes(data)
    return name


@functools.cache
def sales():
    file("shelves.csv", SHELVES.encode())
    return tm.transactions(file("sales.csv", SALES.encode()), **ROLES)


def mine(baskets):
    baskets.to_arrow()
    repr(tm.itemsets(baskets, min_count=2, max_length=2, max_results=1000))


@target
def long_table(change):
    roles = change.choice([ROLES, ROLES | {"time": "day+at"}, {"item": "who", "separator": "1"}])
    mine(tm.transactions(file("in.csv", change.saved(SALES)), **roles))


@target
def basket_lines(change):
    name, sample = change.choice(
        [
            ("in.dat", "# counts\n" + "1 2 3\n2 3\n4\n" * 4),
            ("in.basket", "Title\n\n" + 'tea,"jam, red"\ntea,oat,,\n' * 6),
            ("in.basket", "item 1;item 2;item 3\n" + "7;8.0\n8;7.0;9.0\n" * 6),
        ]
    )
    mine(tm.transactions(file(name, change.saved(sample))))


@target
def spmf(change):
    steps = tm.transactions(file("in.spmf", change.saved("@a\n1 2 -1 3 -1 -2\n1 -1 2 3 -1 -2\n")))
    tm.sequences(steps, min_count=2, max_length=3, max_results=1000)


@target
def one_hot(change):
    sample = "id,tea,jam,oat\na,1,0,yes\nb,1,1,no\nc,0,1.0,\n"
    mine(tm.transactions(file("in.csv", change.saved(sample)), layout="onehot", basket="id"))


@target
def records(change):
    name = file("in.csv", change.saved(PEOPLE))
    tm.records(name).to_arrow()
    mine(tm.transactions(name, layout="records"))


@target
def compressed_and_typed_tables(change):
    pq.write_table(sales().to_arrow(), stream := io.BytesIO(), compression="none")
    with pa.ipc.new_file(arrow := io.BytesIO(), sales().to_arrow().schema) as writer:
        writer.write_table(sales().to_arrow())
    packed = gzip.compress(SALES.encode(), mtime=0)
    name, data = change.choice(
        [("in.parquet", stream.getvalue()), ("in.arrow", arrow.getvalue()), ("in.csv.gz", packed)]
    )
    mine(tm.transactions(file(name, change.binary(data)), **ROLES))


@target
def dates_and_numbers(change):
    cells = change.text(change.choice(COLUMNS)).split("\n")
    name = file("in.csv", "".join(["n|x\n", *(f"1|{cell}\n" for cell in cells)]).encode())
    options = change.choice([{}, {}, {"day_first": True, "decimal": ","}])
    read_table(name, ["x"], **options).column("x").to_pylist()
    role = change.choice(["time", "quantity", "customer"])
    tm.transactions(name, item="n", separator=",", **{role: "x"}, **options)


@target
def thresholds_and_durations(change):
    share, gap = change.choice([("0.5", "14d"), ("12.5%", "1 week 2h30m"), ("5e-1", "0")])
    option = change.choice(["min_support", "min_confidence", "min_lift", "max_gap", "window"])
    if option.startswith("min"):
        tm.rules(sales(), **{option: change.text(share)})
    else:
        tm.sequences(sales(), min_count=1, **{option: change.text(gap)})


@target
def conditions(change):
    len(sales().where(change.text(change.choice(CONDITIONS))))


@target
def statements(change):
    found = tm.rules(sales(), min_count=1)
    repr(tm.query(change.text(change.choice(STATEMENTS)), sales=sales(), found=found))


@functools.cache
def written(kind, suffix):
    found = getattr(tm, kind)(sales(), min_count=1)
    found.write(f"{kind}.{suffix}")
    return Path(f"{kind}.{suffix}").read_bytes()


@target
def results(change):
    suffix = change.choice(["csv", "jsonl", "parquet"])
    data = written(change.choice(["itemsets", "rules", "sequences"]), suffix)
    data = change.binary(data) if suffix == "parquet" else change.saved(data.decode())
    found = tm.read(file(f"in.{suffix}", data))
    repr(found.sort("count"))
    found.write("out.csv")


@functools.cache
def model(kind):
    if kind == "tree":
        made = tm.TreeClassifier().fit(tm.records(file("people.csv", PEOPLE.encode())), "left")
    else:
        made = tm.ItemsetModel(0.3)
        made = tm.Window(made, size=2) if kind == "window" else made
        made.update(sales())
    made.save(kind)
    return Path(kind).read_bytes()


@target
def model_files(change):
    """Damage never passes the checksums, so half of the archives are edited and packed again."""
    data = model(change.choice(["itemsets", "window", "tree"]))
    if change.choice([False, True]):
        repr(tm.load(file("in.model", change.binary(data))))
        return
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile("in.model", "w") as new:
        chosen = change.choice(["model.json", change.choice(old.namelist())])
        for name in old.namelist():
            member = old.read(name)
            if name == chosen:
                is_json = name.endswith(".json")
                member = change.saved(member.decode()) if is_json else change.binary(member)
            new.writestr(name, member)
    tm.load("in.model")


@target
def taxonomies(change):
    sample, options = change.choice(
        [
            (SHELVES, {"item": "product", "levels": ["aisle", "floor"], "name": "name"}),
            ("low,up\ntea,hot\nhot,all\noat,all\ntea,all\n", {"child": "low", "parent": "up"}),
        ]
    )
    shelves = tm.Taxonomy(file("in.csv", change.saved(sample)), **options)
    repr(tm.rules(sales(), min_count=2, taxonomy=shelves, max_results=1000))
