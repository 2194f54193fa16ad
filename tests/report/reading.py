"""The page as it is read: on a desktop, a phone and paper, and after Back."""
import json
import pathlib
import re
import shutil
import subprocess

from looks import expect_readable, expect_whole
from pages import FIXTURES, LONG_FILE, NAMES, causalctl, coz_profile, crowded, page_of, tab_to


def check_content(browser):
    browser.open("report.html")
    assert browser.texts("h1") == ["Making parse 50% faster would raise the throughput of reply by 33% (31 to 36)."]
    assert browser.texts(NAMES)[:2] == ["parse", "gpu:blur"]
    assert browser.texts("#source .chosen td") == ["3", "+25.0%", 'int parse(void) /* </script><img src="x"> */']
    assert "checksum is hot" in browser.texts("#findings li")[0]
    assert browser.texts("#lock-rows li")[0] == (
        "table_lock is waited for in pthread_mutex_lock by grab_lock: 1200 calls took 2.4 s during trials.")
    assert "s_waitcnt" in browser.texts("#gpu")[0] and "slowed the target by 12.5%" in browser.texts("#runs")[0]
    assert "alone took 1.5%" in browser.texts("#runs")[0]
    assert "did not count, because the target's cgroup reached its CPU quota; raise" in browser.texts("#runs")[0]
    gain, high, low, _ = browser.value("Chart.getChart('curve').data.datasets.map((set) => set.data.map((at) => at.y))")
    assert gain == [0, 20, 25, 25] and low[1] < 20 < high[1]
    assert browser.value("Chart.getChart('scatter').data.datasets[0].data.map((at) => [at.x, at.y])")[0] == [15, 25]

    assert browser.texts(NAMES)[2].startswith("evil</script><img src=x") and "\\x1b[31m" in browser.texts(NAMES)[2]
    assert browser.value("document.images.length") == 0
    assert browser.value("document.title").startswith("Causal profile of server</script>")


def check_keyboard(browser):
    browser.open("report.html")
    tab_to(browser, "[data-sort=share]")
    browser.press("Enter")
    assert browser.texts(NAMES)[:2] == ["checksum", "parse"]
    assert "sorted by their samples." in browser.texts("#shown")[0]
    browser.press("Enter")
    assert browser.texts(NAMES)[-1] == "checksum" and "in reverse" in browser.texts("#shown")[0]
    tab_to(browser, NAMES)
    browser.press("ArrowDown")
    assert browser.texts("#detail-title") == ["checksum"]
    browser.press("/", *"GRAB")
    assert browser.texts(NAMES) == browser.texts("#detail-title") == ["grab_lock"]
    browser.press("x")
    assert browser.texts(NAMES) == [] and browser.texts("#shown") == ["None of the 5 locations matches “GRABx”."]
    assert not browser.boxes("#curve") and not browser.boxes("#scatter")
    tab_to(browser, "#unfilter")
    browser.press("Enter")
    assert browser.focused("#filter")
    assert len(browser.texts(NAMES)) == 5 and browser.boxes("#curve")
    tab_to(browser, "#point")
    browser.press("ArrowDown")
    assert browser.texts("h1")[0].startswith("Making checksum 50% faster would cut the latency of accept,reply")


def check_themes(browser):
    def colours():
        return browser.value("[getComputedStyle(document.body).backgroundColor, Chart.getChart('curve').options.scales.x.ticks.color]")

    browser.open("report.html")
    light = colours()
    browser.prefer("dark")
    assert all(one != other for one, other in zip(light, colours()))
    tab_to(browser, "#theme")
    browser.press("ArrowDown")
    assert colours() == light


def check_no_results(browser):
    browser.open("empty.html")
    assert "No trial has finished" in browser.texts("#warnings")[0]


def check_desktop_and_phone(browser):
    browser.open(page_of(crowded()))
    expect_whole(browser, f"{NAMES}, #ranking td")
    browser.resize(390, 700)
    expect_whole(browser, f"{NAMES}, #ranking td")
    browser.click("#ranking tbody tr:nth-child(3)")
    assert browser.texts("#detail-title") == [f"{LONG_FILE}:1002"]
    [curve] = browser.boxes("#curve")
    assert curve["top"] >= 0 and curve["bottom"] <= 700 and curve["right"] <= 390, curve


def check_readable(browser):
    browser.open(page_of(FIXTURES / "server.jsonl.gz"))
    expect_readable(browser)


def check_scatter_labels(browser):
    browser.open(page_of(crowded()))
    boxes = browser.value("""(() => {
        const chart = Chart.getChart('scatter'), boxes = [], fillText = chart.ctx.fillText;
        chart.ctx.fillText = function (text, x, y) {
            if (text.includes('cpp:')) boxes.push([x, y - 6, x + this.measureText(text).width, y + 6]);
            fillText.call(this, text, x, y);
        };
        chart.draw();
        return [boxes, chart.getDatasetMeta(0).data.map(({x, y}) => [x - 5, y - 5, x + 5, y + 5])];
    })()""")
    labels, dots = boxes
    assert len(labels) >= 2
    for index, a in enumerate(labels):
        assert not any(a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for b in labels[:index] + dots)


def check_print(browser):
    browser.open(page_of(crowded()))
    browser.prefer("dark")
    browser.click("[data-sort=share]")
    browser.press("/", *"1007")
    browser.value("""addEventListener('beforeprint', () => window.inks = [
        getComputedStyle(document.querySelector('#paper h1')).color, Chart.getChart('curve').options.scales.x.ticks.color])""")
    browser.print_to("paper.pdf")
    text = subprocess.run(["pdftotext", "-layout", "paper.pdf", "-"], check=True, capture_output=True, text=True).stdout
    flowing = " ".join(text.split())
    assert "throughput of orders" in flowing and "throughput of refunds" in flowing
    rows = re.findall(r"^\W*(\d+) .* \d\.\d% +[+−]?\d+\.\d% .* to .* (?:worth it|no gain|unclear)$", text, re.MULTILINE)
    assert rows == [*map(str, range(1, 16))] * 2 + [*map(str, range(16, 121))] * 2, text
    assert flowing.index("How the experiment was run") < flowing.index("The rest of the ranking for orders")
    ranked = [" ".join(page.split()) for page in text.split("\f") if re.search(r"worth it$|no gain$", page, re.MULTILINE)]
    assert len(ranked) > 4 and all("Location Samples Gain 95% interval" in page for page in ranked), ranked
    assert browser.value("inks") == ["rgb(27, 35, 48)", "#596475"]
    browser.settle()
    assert browser.texts(NAMES) == [f"{LONG_FILE}:1007"] and browser.value("document.documentElement.dataset.theme") == "dark"


def check_back(browser):
    def state():
        return [browser.value("[byId('point').value, byId('filter').value]"), browser.texts(f"h1, {NAMES}, #detail-title, #shown")]

    browser.open(page_of(crowded()))
    tab_to(browser, "#point")
    browser.press("ArrowDown", "/", *"100")
    browser.click("#ranking tbody tr:nth-child(2)")
    before = state()
    assert before[0] == ["refunds (throughput)", "100"] and "refunds" in before[1][0] and len(browser.texts(NAMES)) == 11
    browser.value("addEventListener('unload', () => {}); window.kept = true")
    browser.open("empty.html")
    browser.back()
    assert not browser.value("window.kept"), "the page was not loaded anew"
    assert state() == before


def check_outlier(browser):
    trials = [("a.c:1", speedup, 100 - speedup / 10 + noise, {"done": 801}) for speedup in range(0, 100, 10) for noise in (-1, 0, 1)]
    slow = [("a.c:1", 100, 100, {"done": 1})] * 4  # Fewer would be left out as wild.
    browser.open(page_of(coz_profile("wild.coz", [*trials, *slow], {})))
    assert -20 <= browser.value("Chart.getChart('curve').scales.y.min") < 0
    assert browser.value("Chart.getChart('curve').data.datasets[3].data.map((at) => at.x)") == [100]
    assert re.search(r"outlier that lies off the scale: −[78]\d{4}% at 100%", browser.texts("#detail-note")[0])
    assert browser.texts("#ranking td")[2] == "unknown" and not browser.boxes("#scatter")


def expect_text_agrees(browser, profile):
    text = " ".join(causalctl("report", profile, "--all").split())
    assert browser.texts("h1")[0] in text and browser.texts("#meaning")[0] in text
    rows = browser.value("[...byId('ranking').tBodies[0].rows].map((row) => [2, 3, 4].map((index) => row.cells[index].textContent).join(' '))")
    assert rows
    for row in rows:
        assert row.replace("−", "-").replace("≈ ", "≈") in text, row


def check_rounding(browser):
    gains = (0.35, -0.35, 0.3496, 1.15, 2.25, -0.04)
    trials = [(f"a.c:{index}", speedup, 1000 - speedup / 5 * gain, {"done": 1000})
              for index, gain in enumerate(gains, 1) for speedup in (0, 50) for _ in range(3)]
    profile = coz_profile("halves.coz", trials, {"a.c:1": 35, "a.c:2": 25, "a.c:3": 9940})
    browser.open(page_of(profile))
    assert "0.4%" in browser.texts("#ranking td") and "−0.4%" in browser.texts("#ranking td")
    expect_text_agrees(browser, profile)


def check_latency_by_coz(browser):
    browser.open(page_of(FIXTURES / "coz-latency.coz"))
    assert browser.texts("#point option") == ["request (latency)"]
    assert "would cut latency by" in browser.texts("h1")[0] and "mean latency of request" in browser.texts("#meaning")[0]
    assert "--duration" not in browser.texts("#warnings")[0]
    expect_text_agrees(browser, FIXTURES / "coz-latency.coz")
    browser.open(page_of(FIXTURES / "coz-latency-unset.coz"))
    assert "would raise throughput by" in browser.texts("h1")[0] and "the latency is unknown" in browser.texts("#warnings")[0]


def check_coz_viewer(browser):
    if not shutil.which("coz"):
        return  # report_page.sh then reports a skip
    browser.open("empty.html")
    browser.value(pathlib.Path("/usr/share/coz-profiler/viewer/js/profile.js").read_text() + "\nwindow.complaints = []")
    export = json.dumps(pathlib.Path("export.coz").read_text())
    plots = browser.value(f"new Profile({export}, null, null, null, (title) => complaints.push(title)).getSpeedupData(1)")
    assert browser.value("complaints") == [] and len(plots) == 5
    gains = {(plot["name"], point["name"] == "reply"): [round(100 * at["progress_speedup"], 2) for at in point["measurements"]]
             for plot in plots for point in plot["progress_points"]}
    assert gains["parse", True] == [0, 20, 25, 25], gains
    assert gains["checksum", False] == [0, -15, -40, -60], gains  # it plots the change in latency
