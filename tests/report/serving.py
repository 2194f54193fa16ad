"""The page of a service: a proxy, an application and a database, as tests/unit/report makes them up."""
import gzip
import json
import pathlib

from asking import expect_same_answer, shown_command
from looks import expect_readable
from pages import FIXTURES, NAMES, causalctl, page_of

STORE = FIXTURES / "made-up-store.jsonl.gz"
ENDPOINTS = "#endpoint-rows button"
DRAWN = "[...byId('calls').children].filter((box) => !box.hidden).map((box) => box.textContent)"


def check_endpoints(browser):
    wanted = json.loads(causalctl("report", STORE, "--format", "json"))
    names = [endpoint["name"] for endpoint in wanted["endpoints"]]
    browser.open(page_of(STORE))
    assert browser.texts("h1")[0] == wanted["capacity"]["remark"] and browser.texts(ENDPOINTS) == [*names, "All, by capacity"]
    assert names[0] in browser.texts("#answer")[0] and browser.boxes("#load")[0]["bottom"] < 900
    flames = {}
    for index, name in enumerate(names):
        browser.value(f"document.querySelectorAll('{ENDPOINTS}')[{index}].focus()")
        browser.press("Enter")
        assert browser.focused(".chosen button") and browser.texts(f"{ENDPOINTS}[aria-pressed=true]") == [name]
        assert browser.texts(NAMES) == [result["label"] for result in wanted["results"] if result["progress"] == name]
        flames[name] = browser.value(DRAWN)
    assert {"validate", "heap_scan", "wait:checkout"} < set(flames["POST /checkout"]) - set(flames["GET /catalog"]), flames
    assert sum(name.startswith("wait:") for name in flames["POST /checkout"]) == 1, "the query's wait, and not the proxy's"
    expect_readable(browser)


def check_load(browser):
    def expect_same_service():
        expect_same_answer(browser)
        browser.wait_for("byId('load-after').ariaBusy === 'false'")
        wanted = json.loads(shown_command(browser, "#whatif-command", "--format", "json"))
        assert f"What saturates first: {wanted['capacity']['limit']}." in browser.texts("#outcome")[0]
        _, _, curve, capacity = browser.value("Chart.getChart('load-after').data.datasets.map((set) => set.data)")
        assert abs(capacity[0]["x"] / wanted["capacity"]["per_second"] - 1) < 1e-3
        points = [at for at in wanted["endpoints"][0]["load_curve"] if at["p99_ns"]]
        assert len(points) > 3
        for at in points:
            assert any(abs(own["x"] / at["per_second"] - 1) + abs(own["y"] / at["p99_ns"] - 1) < 1e-3 for own in curve), (at, curve)

    browser.open(page_of(STORE))
    assert len(browser.boxes("#load, #load-after")) == 1
    browser.click("#try-chosen")
    expect_same_service()
    assert len(browser.boxes("#load, #load-after")) == 2
    browser.type_into("#load-factor", "1.5")
    browser.type_into("#settings label:last-child .pool", "3")
    assert "--load 1.5 --threads db=3" in browser.texts("#whatif-command")[0]
    expect_same_service()
    browser.type_into("#load-factor", "900")
    browser.wait_for("byId('outcome').ariaBusy === 'false'")
    assert "are too many" in browser.texts("#outcome")[0] and not browser.boxes("#outcome .figure")

    steps = json.loads(shown_command(browser, "#plan-command", "--format", "json"))["steps"]
    browser.click("#try-plan")
    browser.wait_for("byId('outcome').ariaBusy === 'false'")
    assert browser.texts("#outcome .figure") == [f"+{steps[-1]['gain']:.1f}%"]


def check_call_and_callee(browser):
    """The root has both the query's wait and the database's code. Trees leave out the proxy's call, which has all."""
    browser.open(page_of(STORE))
    assert not any("pass_on" in text for text in browser.texts("#tree-rows td"))
    browser.click("#try-call")
    expect_same_answer(browser)
    [figure] = browser.texts("#outcome .figure")
    assert 48 < float(figure[:-1]) < 52 and f"gains {figure[1:]}" in browser.texts("#call")[0], figure


def check_other_kinds(browser):
    browser.open(page_of(FIXTURES / "requests" / "queue.jsonl.gz"))
    assert "BLPOP, a long poll woken by LPUSH" in browser.texts("#held")[0]
    browser.open(page_of(FIXTURES / "requests" / "forking.jsonl.gz"))
    assert "a thread for each connection" in browser.texts("#meters")[0] and not browser.boxes("#held")


def check_request(browser):
    """Its endpoint and its statement have names that would be markup."""
    endpoint, statement = "POST /<img src=x>\u202e", "SELECT `a`, </script><b> FROM `t`"
    text = gzip.decompress(STORE.read_bytes()).decode()
    pathlib.Path("odd").write_text(text.replace("POST /checkout", endpoint).replace("SELECT … FROM orders WHERE customer = ?", statement))
    browser.open(page_of("odd"))
    assert browser.texts(ENDPOINTS)[0] == "POST /<img src=x>\\u202e" and not browser.boxes("img, main b")
    assert statement in browser.texts("#answer")[0] and statement in browser.texts("#ranking small")[0]
    browser.click("#request-choice [value=typical]")
    lanes = list(dict.fromkeys(browser.texts("#request .threads div")))
    assert len(lanes) == 3, lanes
    [query] = browser.boxes("#request .calling.marked")
    assert abs(query["width"] / browser.boxes("#request .lanes")[0]["width"] - 4 / 5.1) < 0.1
    browser.value("document.querySelector('#request .calling.marked').focus()")
    assert f"views.py:21 calls {statement}" in browser.texts("#request [role=status]")[0]
    browser.press("ArrowDown")
    assert browser.texts("#request [role=status] strong") == lanes[2:]
    browser.click("#request-lanes .switch button")
    assert browser.boxes("#request .calling.marked")[0]["width"] > 1.9 * query["width"]
    spread = browser.value("requestLanes(report.endpoints[0].typical.spans.map((span) => ({...span, host: 'h' + span.depth}))).map((lane) => lane.name)")
    assert list(dict.fromkeys(spread)) == [f"{lane} on h{depth}" for depth, lane in enumerate(lanes)]
    browser.open(page_of(STORE))  # with no backtick
