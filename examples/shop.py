"""A small shop for the tutorial: `python3 shop.py` makes its database, and `gunicorn shop` serves it."""
import json
import sqlite3
from collections.abc import Callable

database = sqlite3.connect("shop.db")


def describe_item(number: int) -> dict[str, object]:
    reviews = []
    for i in range(500):
        reviews.append({"stars": (number + i) % 5 + 1, "text": f"Review {i} of item {number}"})
    return {"item": number, "reviews": sorted(reviews, key=str)[:10]}


def amount_spent(customer: int) -> int:
    return int(database.execute("SELECT total(cents) FROM orders WHERE customer = ?", (customer,)).fetchone()[0])


def checkout(customer: int) -> dict[str, object]:
    return {"discount": amount_spent(customer) // 100, "last": describe_item(customer)}


def application(request: dict[str, str], respond: Callable[[str, list[tuple[str, str]]], object]) -> list[bytes]:
    number = int(request["QUERY_STRING"] or request["PATH_INFO"].split("/")[-1])
    body = json.dumps(checkout(number) if request["PATH_INFO"] == "/checkout" else describe_item(number)).encode()
    respond("200 OK", [("Content-Length", str(len(body)))])
    return [body]


if __name__ == "__main__":
    with database:
        database.execute("CREATE TABLE orders (customer INTEGER, cents INTEGER)")
        database.executemany("INSERT INTO orders VALUES (?, ?)", ((i % 20000, i % 9000) for i in range(300000)))
