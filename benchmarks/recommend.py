"""Completing carts against best sellers, and the time that taxonomies and ranges take."""

import statistics

import tidemine as tm
from benchmarks.datasets import Data, journey, journey_table
from benchmarks.harness import best_of, duration, markdown

SEEDS = range(5)


def run(data: Data) -> None:
    roles = {"basket": "basket_id", "time": "transaction_timestamp"}
    types = tm.transactions(journey("product_type"), item="product_type", **roles)
    rows = []
    for by in ("votes", "confidence", "lift"):
        trials = [tm.evaluate(types, by=by, seed=seed) for seed in SEEDS]
        rates = [statistics.mean(trial[row]["hit_rate"] for trial in trials) for row in (0, 1)]
        ratios = [trial.ratio for trial in trials]
        spread = f"{rates[0] / rates[1]:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
        rows.append([f"`{by}`", *(f"{rate:.3f}" for rate in rates), spread])
    print(markdown(["Score", "hit@10", "Best sellers", "Ratio"], rows), end="\n\n")

    rules = tm.rules(types, min_count=5, max_length=2)
    carts = types.take(range(100_000))
    cart = types.take([int((types.baskets.lengths == 10).argmax())]).baskets.to_lists()[0]
    products, levels = journey_table("products"), ["product_type", "product_category", "department"]
    taxonomy = tm.Taxonomy(products, item="product_id", levels=levels)
    sales = tm.transactions(journey_table("transactions"), item="product_id", **roles)
    adult = tm.transactions(data.folder / "tabular" / "adult.parquet", layout="records")
    jobs = {
        f"First cart, which indexes {len(rules):,} rules": lambda: rules[:].recommend(cart, 10),
        "A later cart of 10 items": lambda: rules.recommend(cart, 10).to_arrow(),
        "100,000 carts": lambda: rules.recommend(carts, 10).to_arrow(),
        "The whole evaluation": lambda: tm.evaluate(types),
        "Itemsets at four levels, 1%": lambda: tm.itemsets(sales, 0.01, taxonomy=taxonomy),
        "Adult, rules with every default": lambda: tm.rules(adult),
        "Adult, rules for `label` at 1%": lambda: tm.rules(adult, 0.01, consequent="label"),
    }
    timings = {name: best_of(job, len) for name, job in jobs.items()}
    rows = [[name, f"{each.answer:,}", duration(each.seconds)] for name, each in timings.items()]
    print(markdown(["Job", "Rows", "Time"], rows))
