"""The services to profile, each with its client on another host. All work in the current folder."""
import contextlib
import json
import mmap
import os
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import hosts
from .client import BUILD_DIR, Change, Client
from .hosts import Host, run, wait_until

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
AS_NOBODY = ("setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups")
PAGES = {"GET /items/*": (0.75, "GET /items/#"), "POST /checkout": (0.22, "POST /checkout"), "GET /report": (0.03, "GET /report?day=#")}
QUERIES = {"one": (0.7, "SELECT cents FROM orders WHERE id = #"),
           "sum": (0.3, "SELECT sum(cents) FROM orders WHERE id BETWEEN # AND # + 2000")}


class Fix(NamedTuple):
    apply: Change
    faster: dict[str, float]  # by how many percent it shortens each location


class Service(NamedTuple):
    client: Client
    targets: list[list[int]]  # the processes to record on each host
    fixes: dict[str, Fix] = {}


class Site(contextlib.ExitStack):
    """Three hosts, of which the first is the client's, and the servers that were started on them."""

    def __enter__(self) -> "Site":
        self.on = self.enter_context(hosts.chain(3))
        return self

    def start(self, host: Host, port: int, *command: object, ending: signal.Signals = signal.SIGTERM) -> int:
        pid = self.enter_context(hosts.running(*host, *command, ending=ending)).pid
        wait_until(*host, "sh", "-c", f"ss -Hltn 'sport = {port}' | grep .")
        return pid

    def control(self) -> mmap.mmap:
        Path("control").write_bytes(bytes(4096))
        return mmap.mmap(self.enter_context(open("control", "r+b")).fileno(), 4096)

    def start_nginx(self, serving: str, workers: int = 1) -> int:
        temporary = " ".join(f"{kind}_temp_path temporary;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        Path("nginx.conf").write_text(f"""daemon off; pid nginx.pid; worker_processes {workers}; events {{ worker_connections 16000; }}
            http {{ {temporary} access_log access.log; keepalive_requests 100000000; keepalive_timeout 300; client_header_timeout 300;
                    gzip on;
                    server {{ listen 80 backlog=4096; {serving} }} }}""")
        return self.start(self.on[1], 80, "/usr/sbin/nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "nginx.log")

    def start_redis(self, *options: str) -> int:
        return self.start(self.on[1], 6379, "redis-server", "--save", "", "--protected-mode", "no", *options)

    def start_postgres(self, host: Host) -> int:
        programs = max(Path("/usr/lib/postgresql").iterdir(), key=lambda version: float(version.name)) / "bin"
        os.mkdir("postgres")
        shutil.chown("postgres", "nobody")
        run(*AS_NOBODY, programs / "initdb", "--no-sync", "--auth", "trust", "--locale", "C", "--encoding", "UTF8", "postgres")
        Path("postgres/pg_hba.conf").write_text("local all all trust\nhost all all all trust\n")
        pid = self.start(host, 5432, *AS_NOBODY, programs / "postgres", "-D", "postgres", "-k", Path("postgres").resolve(), "-h", "*",
                         "-c", "log_min_messages=fatal", ending=signal.SIGINT)
        wait_until(*host, "pg_isready", "-h", "localhost", "-U", "nobody", "-d", "postgres")
        sql("""CREATE TABLE orders (id serial PRIMARY KEY, customer int, cents int);
               INSERT INTO orders (customer, cents) SELECT n * 7919 % 20000, n % 9000 FROM generate_series(1, 150000) n;
               CREATE TABLE makers (id serial PRIMARY KEY, name text);
               INSERT INTO makers (name) SELECT md5(n::text) FROM generate_series(1, 5000) n;
               CREATE TABLE items (id serial PRIMARY KEY, shelf int, maker_id int);
               INSERT INTO items (shelf, maker_id) SELECT n / 10, 1 + n % 5000 FROM generate_series(0, 9999) n;
               CREATE INDEX ON items (shelf);
               VACUUM ANALYZE;""")
        return pid


def sql(statements: str) -> None:
    run("psql", "-qX", "-v", "ON_ERROR_STOP=1", "-h", Path("postgres").resolve(), "-U", "nobody", "postgres", given=statements)


def switch(control: mmap.mmap, offset: int, value: int) -> Change:
    @contextlib.contextmanager
    def switched() -> Iterator[None]:
        control[offset] = value
        yield
        control[offset] = 0

    return switched


def shop(site: Site, scenario: str) -> Service:
    """tests/truth/shop.c. In `tiers`, a front end passes checkouts on to a third host."""
    control = site.control()
    program = ("env", "SHOP_CONTROL=control", BUILD_DIR / "tests/workloads/shop")
    if scenario == "tiers":
        targets = [[site.start(site.on[2], 80, *program, "threads", 80)],
                   [site.start(site.on[1], 80, *program, "front", 80, hosts.address(2), 80)]]
    else:
        targets = [[site.start(site.on[1], 80, *program, scenario, 80)]]
    fixes = {"candidate": Fix(switch(control, 64, 50), {"candidate": 50})}
    if scenario == "locked":
        fixes["charge_card"] = Fix(switch(control, 68, 50), {"wait:charge_card": 50})
    return Service(Client(site.on[0], "http", 80, PAGES), targets, fixes)


@contextlib.contextmanager
def indexed() -> Iterator[None]:
    sql("CREATE INDEX by_customer ON orders (customer)")
    yield
    sql("DROP INDEX by_customer")


def store(site: Site, database: str) -> Service:
    """programs/store.py behind nginx. PostgreSQL is `local`, `remote`, or remote and behind `nat`."""
    control = site.control()
    postgres = site.start_postgres(site.on[1 if database == "local" else 2])
    address, port = hosts.translate(site.on, 2, 5432) if database == "nat" else ("127.0.0.1" if database == "local" else hosts.address(2), 5432)
    python = ("env", f"PGHOST={address}", f"PGPORT={port}", "PGUSER=nobody", "STORE_CONTROL=control", "PYTHONDONTWRITEBYTECODE=1")
    web = [site.start_redis(), site.start_nginx("location / { proxy_pass http://127.0.0.1:8000; }"),
           site.start(site.on[1], 8000, *python, "gunicorn", "--workers", 3, "--log-level", "error", "--pythonpath", PROGRAMS, "store")]

    def timings() -> dict[str, dict[str, float]]:
        return dict(json.loads(run(*site.on[1], *python, "/usr/bin/python3", PROGRAMS / "store.py")))

    client = Client(site.on[0], "http", 80, PAGES)
    client.ask(0, 1)
    changes = {"makers_of": switch(control, 0, 1), "past_orders": indexed, "distinct_buyers": switch(control, 1, 1)}
    before = timings()
    with changes["makers_of"](), changes["past_orders"](), changes["distinct_buyers"]():
        after = timings()
    parts = {"makers_of": ("tree", "wait"), "past_orders": ("wait",), "distinct_buyers": ("tree",)}
    fixes = {name: Fix(change, {f"{part}:{name}": round(100 * (1 - after[name][part] / before[name][part])) for part in parts[name]})
             for name, change in changes.items()}
    return Service(client, [[*web, postgres]] if database == "local" else [web, [postgres]], fixes)


def nginx(site: Site) -> Service:
    Path("small.txt").write_text("ok")
    Path("index.html").write_text(" ".join(str(number * number) for number in range(2500)))
    mix = {"small": (0.7, "GET /small.txt"), "compressed": (0.3, "GET /index.html")}
    return Service(Client(site.on[0], "http", 80, mix), [[site.start_nginx("root .;")]])


def redis(site: Site) -> Service:
    pid = site.start_redis()
    run(*site.on[1], "redis-cli", "rpush", "numbers", *(number * 7919 % 2000 for number in range(2000)))
    mix = {"GET": (0.5, "GET key:#"), "SET": (0.2, "SET key:# value"), "SORT": (0.3, "SORT numbers LIMIT 0 5")}
    return Service(Client(site.on[0], "redis", 6379, mix), [[pid]])


def redis_get(site: Site) -> Service:
    return Service(Client(site.on[0], "redis", 6379, {"GET": (1, "GET key:#")}), [[site.start_redis()]])


def redis_commit(site: Site) -> Service:
    """One flush of its log serves all that a round of its loop has read."""
    pid = site.start_redis("--appendonly", "yes", "--appendfsync", "always")
    return Service(Client(site.on[0], "redis", 6379, {"SET": (1, "SET key:# value")}), [[pid]])


def postgres_commit(site: Site) -> Service:
    """One backend flushes the log for all that wait."""
    mix = {"insert": (1, "INSERT INTO orders (customer, cents) VALUES (#, 1)")}
    return Service(Client(site.on[0], "postgres", 5432, mix, connections=64), [[site.start_postgres(site.on[1])]])


def postgres(site: Site) -> Service:
    return Service(Client(site.on[0], "postgres", 5432, QUERIES, connections=64), [[site.start_postgres(site.on[1])]])


def mariadb(site: Site) -> Service:
    options = ("--no-defaults", "--user=nobody", f"--datadir={Path('mariadb').resolve()}")
    socket = f"--socket={Path('mariadb/socket').resolve()}"
    run("mariadb-install-db", *options)
    pid = site.start(site.on[1], 3306, "/usr/sbin/mariadbd", *options, socket, "--skip-grant-tables", "--skip-name-resolve", "--log-error")
    run("mariadb", "--no-defaults", socket, given="""CREATE DATABASE shop; USE shop;
        CREATE TABLE orders (id int PRIMARY KEY, customer int, cents int) SELECT seq id, seq customer, seq % 9000 cents FROM seq_1_to_20000;""")
    return Service(Client(site.on[0], "mysql", 3306, QUERIES, connections=64), [[pid]])
