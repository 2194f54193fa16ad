"""A Django shop on PostgreSQL and Redis, with a fault in each of its three pages. The file that STORE_CONTROL names has a byte that
mends the N+1 and one that mends the report; an index mends the checkout. Run by itself, it times each fault's function."""
import json
import mmap
import os
import time
from collections.abc import Callable

import redis
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.http import HttpRequest, JsonResponse
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__,
    SECRET_KEY="bench",
    ALLOWED_HOSTS=["*"],
    MIDDLEWARE=["django.middleware.security.SecurityMiddleware", "django.middleware.common.CommonMiddleware"],
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", "CONN_MAX_AGE": None}},
)
application = get_wsgi_application()
cache = redis.Redis()
mended = mmap.mmap(os.open(os.environ["STORE_CONTROL"], os.O_RDONLY), 2, prot=mmap.PROT_READ)


class Maker(models.Model):
    name = models.TextField()

    class Meta:
        app_label, db_table = "store", "makers"


class Item(models.Model):
    shelf = models.IntegerField()
    maker = models.ForeignKey(Maker, models.CASCADE)

    class Meta:
        app_label, db_table = "store", "items"


class Order(models.Model):
    customer = models.IntegerField()
    cents = models.IntegerField()

    class Meta:
        app_label, db_table = "store", "orders"


def makers_of(shelved: list[Item]) -> list[str]:
    if mended[0]:
        return list(Maker.objects.filter(id__in=[item.maker_id for item in shelved]).values_list("name", flat=True))
    names = []
    for item in shelved:
        names.append(Maker.objects.get(id=item.maker_id).name)
    return names


def past_orders(customer: int) -> list[int]:
    return list(Order.objects.filter(customer=customer).values_list("cents", flat=True))


def distinct_buyers(buyers: list[int]) -> int:
    if mended[1]:
        return len(set(buyers))
    seen: list[int] = []
    for buyer in buyers:
        if buyer not in seen:
            seen.append(buyer)
    return len(seen)


def shelf(number: int) -> list[Item]:
    return list(Item.objects.filter(shelf=number))


def recent_buyers() -> list[int]:
    return list(Order.objects.filter(id__lte=4000).values_list("customer", flat=True))


def items(_: HttpRequest, number: int) -> JsonResponse:
    return JsonResponse({"views": cache.incr(f"views:{number}"), "makers": makers_of(shelf(number))})


def checkout(_: HttpRequest) -> JsonResponse:
    customer = cache.incr("customers") % 20000
    return JsonResponse({"discount": sum(past_orders(customer)) // 100})


def report(_: HttpRequest) -> JsonResponse:
    return JsonResponse({"buyers": distinct_buyers(recent_buyers())})


urlpatterns = [path("items/<int:number>", items), path("checkout", checkout), path("report", report)]


def timed(call: Callable[[], object]) -> dict[str, float]:
    """Seconds of running and of waiting, in a quarter of a second's calls."""
    call()
    start, used, calls = time.monotonic(), time.process_time(), 0
    while time.monotonic() < start + 0.25:
        call()
        calls += 1
    used = time.process_time() - used
    return {"tree": used / calls, "wait": (time.monotonic() - start - used) / calls}


if __name__ == "__main__":
    some_items, some_buyers = shelf(1), recent_buyers()
    print(json.dumps({"makers_of": timed(lambda: makers_of(some_items)), "past_orders": timed(lambda: past_orders(1)),
                      "distinct_buyers": timed(lambda: distinct_buyers(some_buyers))}))
