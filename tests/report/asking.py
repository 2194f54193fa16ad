"""The page's answers from a recording. Each must be what causalctl gives on the command line."""
import gzip
import json
import pathlib
import re
import shlex

from pages import FIXTURES, NAMES, causalctl, page_of, tab_to

PIPELINE, SERVER, SPINNING = (FIXTURES / f"{name}.jsonl.gz" for name in ("recording", "server", "spinning"))


def shown_command(browser, selector, *more):
    return causalctl(*shlex.split(browser.texts(selector)[0])[1:], *more)


def expect_same_answer(browser):
    browser.wait_for("byId('outcome').ariaBusy === 'false'")
    wanted = json.loads(shown_command(browser, "#whatif-command", "--format", "json"))
    answer = browser.value("whatIf.answer")
    pairs = [(answer["cpuSaved"], wanted["cpu_saved"])]
    for own, other in zip(answer["points"], wanted["results"], strict=True):
        pairs += [(own["mean"], other), (own["p99"], other["p99"] or dict.fromkeys(own["p99"]))]
    for own, other in pairs:
        assert all(own[key] == other[key] or abs(own[key] - other[key]) < 0.002 for key in own), (own, other)
    figure = browser.texts("#outcome .figure")[0].replace("−", "-")
    assert f" {figure} " in " ".join(shown_command(browser, "#whatif-command").split())
    return wanted["results"][0]["gain"]


def check_what_if(browser):
    browser.open(page_of(PIPELINE))
    browser.click("#try-chosen")
    alone = expect_same_answer(browser)
    assert 30 < alone < 40  # it really gained 36.9
    browser.type_into("#subject-name", "tree:nothing\n")
    assert "no location called “tree:nothing”" in browser.texts("#unknown-subject")[0]
    browser.type_into("#subject-name", "tree:consumer\n")
    browser.type_into("#changes [type=number]", "80")
    assert browser.texts("#whatif-command")[0].endswith("--faster candidate=80 --faster tree:consumer=50")
    assert expect_same_answer(browser) > alone + 10
    browser.type_into("#cpu-count", "1")
    assert browser.texts("#whatif-command")[0].endswith("--cpus 1")
    expect_same_answer(browser)


def check_wrong_figures(browser):
    browser.open(page_of(SERVER))
    browser.click("#try-chosen")
    for field, wrong, right, rule in (("#changes [type=number]", "150", "15", "from 0 to 100%"), ("#cpu-count", "1.5", "1", "a whole one from 1")):
        browser.type_into(field, wrong)
        browser.click("#suggestions button")
        browser.wait_for("!whatIf.busy")
        assert rule in browser.texts("#outcome")[0] and not browser.boxes("#outcome .figure, #whatif-command")
        assert browser.value(f"document.querySelector('{field}').value") == wrong
        browser.type_into(field, right)
        expect_same_answer(browser)


def check_focus_stays(browser):
    browser.open(page_of(SERVER))
    for _ in range(2):
        browser.value("document.querySelector('#suggestions button').focus()")
        browser.press("Enter")
        assert browser.focused("#changes li:last-child [type=number]")
    for then in ("#changes .remove", "#subject-name"):
        browser.value("document.querySelector('.remove').focus()")
        browser.press("Enter")
        assert browser.focused(then)
    browser.value("byId('calls').querySelector('[tabindex=\"0\"]').focus()")
    browser.press("ArrowDown", "Enter")
    assert browser.focused("#calls button:not(:first-child)")
    browser.value("byId('unzoom').focus()")
    browser.press("Enter")
    assert browser.focused("#calls button:first-child")


def check_filter_finds_trees(browser):
    """The report ranks the first. It leaves out the second, which has the samples of a function that it calls."""
    browser.open(page_of(SERVER))
    for typed, tree in (("tree:readQueryFromClient", "tree:readQueryFromClient"), ("aeMain", "tree:aeMain")):
        browser.type_into("#filter", typed)
        browser.wait_for("byId('listing').ariaBusy === 'false'")
        gain = json.loads(causalctl("whatif", SERVER, "--faster", f"{tree}=50", "--format", "json"))["results"][0]["gain"]
        assert browser.texts(NAMES)[0] == tree and gain > 1 and browser.texts("#ranking td")[3] == f"+{gain:.1f}%"
    assert browser.value("[...ranking.trees.answers.keys()]").count("tree:aeMain") == 1


def check_every_kind_of_recording(browser):
    """Sockets, waits and latency; spinning; and several runs pooled."""
    pathlib.Path("it's a copy").write_bytes(as_another_run(PIPELINE))
    for profiles in ([SERVER], [SPINNING], [PIPELINE, "it's a copy"]):
        browser.open(page_of(*profiles))
        for _ in range(len(browser.texts("#suggestions button"))):
            browser.click("#suggestions button")
        assert expect_same_answer(browser) > 1
        browser.type_into("#cpu-count", "4")
        expect_same_answer(browser)


def as_another_run(profile):
    return gzip.decompress(profile.read_bytes()).replace(b'"id":"', b'"id":"2', 1)


def check_hosts(browser):
    browser.open(page_of(PIPELINE))
    assert not browser.boxes("#hosts")
    usual = gzip.decompress(PIPELINE.read_bytes())
    odd = usual.replace(b'"locations":[0]', b'"locations":[]').replace(b'"frames":[1,2,3,4],"locations":[]', b'"frames":[5,2,3,4],"locations":[0]')
    for index, (name, text) in enumerate([("a", usual), ("b", usual), ("<b>odd", odd)]):
        named = text.replace(b'"host":"host"', f'"host":"{name}"'.encode()).replace(b'"id":"', f'"id":"{index}'.encode(), 1)
        pathlib.Path(f"host{index}").write_bytes(named)
    browser.open(page_of("host0", "host1", "host2"))
    assert browser.texts("#hosts .note")[0].startswith("1 of the 3 hosts differs")
    assert browser.texts("#hosts td")[:2] == ["<b>odd", "candidate"]


def check_flame_graph(browser):
    def parts():
        widths = browser.value("[...byId('calls').children].map((box) => [box.textContent, box.hidden ? 0 : parseFloat(box.style.width)])")
        return lambda name: sum(width for other, width in widths if other.startswith(name))

    browser.open(page_of(PIPELINE))
    assert parts()("candidate") > 60 and parts()("other_work") < 2
    browser.click("#widths [value=samples]")
    assert 50 < parts()("candidate") < 70 and 30 < parts()("other_work") < 50
    browser.value("[...byId('calls').children].find((box) => box.textContent === 'consumer').focus()")
    browser.press("ArrowDown", "Enter")
    assert parts()("other_work") == 100 and parts()("candidate") == 0
    browser.click("#try-call")
    assert browser.texts("#changes .code") == ["call:other_work"]

    browser.open(page_of(SERVER))
    assert parts()("wait:") > 5
    browser.value("[...byId('calls').children].find((box) => box.textContent === 'beforeSleep').focus()")
    browser.press("ArrowDown")
    [name], [shown] = browser.texts("#call strong"), browser.texts("#call")
    assert "of waiting a second" in shown and len(browser.texts("#calls [tabindex='0']")) == 1
    browser.value("byId('try-call').focus()")
    browser.press("Enter")
    assert browser.texts("#changes .code") == [f"call:{name}"] and f"gains {expect_same_answer(browser):.1f}%" in shown
    browser.click("#widths [value=samples]")
    assert parts()("wait:") == 0


def check_why(browser):
    browser.open(page_of(PIPELINE))
    assert browser.texts("#why-sentence")[0].startswith("candidate takes 9")
    assert len(browser.boxes(".lane")) == 2 and sum(box["width"] for box in browser.boxes(".along")) > 500
    assert re.search(r"It runs in truth 2, for which truth 1 waits \d\d", browser.texts("#why-sentence")[0])
    assert "beside the path" in " ".join(causalctl("why", PIPELINE, "other_work").split())

    browser.open(page_of(SERVER))
    assert browser.texts("#why-sentence")[0].startswith("wait:flushAppendOnlyFile takes 4")
    browser.click("#ranking tbody tr:nth-child(2)")
    assert browser.texts(".threads div") == ["redis-server 1", "redis-benchmark 2 (peer)"]
    saved = json.loads(browser.download("#export"))
    wanted = json.loads(causalctl("why", SERVER, browser.texts(NAMES)[1], "--format", "json"))
    del wanted["otherData"]["warnings"]
    assert saved == wanted
    assert browser.texts("#why-sentence")[0] in " ".join(shown_command(browser, "#why-command").split())


def check_hand_overs(browser):
    browser.open(page_of(SERVER))
    tab_to(browser, "#point")
    browser.press("ArrowDown")
    told = browser.texts("#hand-overs li")
    assert told and all(re.match(r"At .*s, redis-.* (wakes|leaves a CPU to) redis-.*, which has waited \d", text) for text in told)
    upwards = browser.value("[...document.querySelectorAll('.across:has(b)')].map((arrow) => arrow.matches('.up'))")
    assert upwards == ["redis-server 1, which" in text for text in told]
    browser.value("byId('export').focus()")
    browser.press("Tab")
    browser.press("ArrowRight", "ArrowDown")
    assert browser.texts("#why [role=status]")[0].startswith("redis-benchmark 2 (peer) ")
    browser.press("Tab")
    assert not browser.focused(".span")


def check_plan(browser):
    browser.open(page_of(SPINNING))
    steps = json.loads(shown_command(browser, "#plan-command", "--format", "json"))["steps"]
    assert len(steps) == 2 and browser.texts("#steps td.code") == [step["location"] for step in steps]
    adds = [float(text.strip("%")) for text in browser.texts("#steps td:nth-child(3)")]
    assert abs(sum(adds) - steps[-1]["gain"]) < 0.11
    browser.type_into("#cpu-count", "1")
    browser.click("#try-plan")
    assert expect_same_answer(browser) == steps[-1]["gain"]
    browser.value("byId('goal').focus()")
    browser.press("ArrowUp")
    assert browser.texts("#plan-sentence") == ["A gain of 10% takes 1 location made 50% faster."]
