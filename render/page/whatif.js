// The reader's own changes, and their gain together.

const SUGGESTIONS = 4;

/**
 * A field keeps what was typed. While that is wrong, its `rule` is shown in place of an answer.
 * @type {(attributes: Row, rule: string) => HTMLInputElement}
 */
function numberField(attributes, rule) {
  const field = Object.assign(document.createElement("input"), { type: "number", autocomplete: "off" }, attributes);
  field.dataset.rule = rule;
  return field;
}

/**
 * What else can differ from the recording. `view.settings` has those that were set, by their keys.
 * @typedef {{key: string, title: string, recorded: number, attributes: Row, rule: string, option: (value: number) => string[]}} Setting
 * @type {(replay: Replay) => Setting[]}
 */
const settingsOf = ({ cpus, most_cpus, pools }) => [
  {
    key: "cpus", title: "CPUs", recorded: cpus, attributes: { id: "cpu-count", min: 1, max: most_cpus },
    rule: `The number of CPUs is a whole one from 1 to ${most_cpus}.`, option: (value) => ["--cpus", String(value)],
  },
  ...(pools ? [{
    key: "load", title: "Times the load", recorded: 1, attributes: { id: "load-factor", min: 0.01, max: 1000, step: "any" },
    rule: "The load is a factor from 0.01 to 1000, such as 1.5.", option: (value) => ["--load", String(value)],
  }] : []),
  ...(pools ?? []).map(({ name, threads }) => ({
    key: `pool ${name}`, title: `Threads of ${name}`, recorded: threads, attributes: { className: "pool", min: 1, max: 10000 },
    rule: "The number of threads is a whole one from 1 to 10000.", option: (value) => ["--threads", `${name}=${value}`],
  })),
];

class WhatIf {
  constructor() {
    byId("whatif").hidden = !report.replay;
    byId("asking").hidden = !replayer.subjects.size;
    byId("too-long").hidden = replayer.subjects.size > 0;
    const listed = [...replayer.subjects.keys()].filter((label) => !label.startsWith("call:"));
    byId("subjects").append(...listed.map((label) => new Option(undefined, visible(label))));
    byId("adding").addEventListener("submit", (event) => {
      event.preventDefault();
      this.addTyped();
    });
    byId("subject-name").addEventListener("input", (event) => {
      fill(byId("unknown-subject"));
      // Anything but typing is a pick from the list.
      if ((event.inputType ?? "insertReplacementText") === "insertReplacementText") this.addTyped();
    });
    this.settings = report.replay ? settingsOf(report.replay) : [];
  }

  /** @param {number} point @param {Result[]} results */
  show(point, results) {
    Object.assign(this, { point, results });
    if (report.replay) this.draw();
  }

  /** Makes a button add a location, or hides it if that cannot be replayed. @param {HTMLElement} offer @param {string} label */
  offer(offer, label) {
    offer.hidden = !replayer.subjects.has(label);
    offer.onclick = () => {
      this.add(label);
      this.visit(label);
    };
  }

  addTyped() {
    const typed = byId("subject-name").value.trim();
    const label = [...replayer.subjects.keys()].find((known) => visible(known) === typed);
    fill(byId("unknown-subject"), ...(label || !typed ? [] : [`The recording has no location called “${typed}”. Pick one from the list.`]));
    if (!label) return;
    byId("subject-name").value = "";
    this.add(label);
  }

  /** @param {string} label */
  add(label) {
    if (!view.changes.some((change) => change.label === label)) view.changes.push({ label, speedup: report.replay.speedup });
    this.draw();
  }

  /** With all else as it was recorded. @param {Plan["steps"]} steps */
  tryPlan(steps) {
    view.changes = steps.filter(({ pool }) => !pool).map(({ label, speedup }) => ({ label, speedup }));
    view.settings = Object.fromEntries(steps.filter(({ pool }) => pool).map(({ pool, threads }) => [`pool ${pool}`, String(threads)]));
    this.draw();
    this.visit(view.changes[0]?.label);
  }

  /** Brings the reader to a change, or to where one is added. @param {string | undefined} label */
  visit(label) {
    const row = byId("changes").children[view.changes.findIndex((change) => change.label === label)];
    byId("whatif").scrollIntoView({ block: "nearest" });
    (row?.querySelector("[type=number]") ?? byId("subject-name")).focus();
  }

  /** @param {Change} change */
  remove(change) {
    const index = view.changes.indexOf(change);
    view.changes.splice(index, 1);
    this.draw();
    (byId("changes").querySelectorAll(".remove")[Math.min(index, view.changes.length - 1)] ?? byId("subject-name")).focus();
  }

  /** @param {Change} change @returns {HTMLElement} */
  row(change) {
    const attributes = { min: 0, max: 100, value: change.speedup, ariaLabel: visible(`Speedup of ${change.label}, in percent`) };
    const slider = Object.assign(document.createElement("input"), { type: "range" }, attributes);
    const number = numberField({ ...attributes, step: "any", required: true }, "A speedup is the time saved, from 0 to 100%: twice as fast is 50%.");
    for (const [input, other] of [[slider, number], [number, slider]]) {
      input.addEventListener("input", () => {
        change.speedup = other.value = input.value;
        this.ask();
      });
    }
    const remove = button("remove", "×", () => this.remove(change));
    remove.ariaLabel = visible(`Remove ${change.label}`);
    const unit = /(^|[:;])wait:/.test(change.label) ? "% shorter" : "% faster";
    return element("li", "", element("span", "code", change.label), slider, element("span", "amount", number, unit), remove);
  }

  /** @param {Setting} setting @returns {HTMLElement} */
  field({ key, title, recorded, attributes, rule }) {
    const field = numberField({ ...attributes, value: view.settings[key] ?? (recorded || ""), placeholder: recorded || "" }, rule);
    field.addEventListener("input", () => {
      view.settings[key] = field.value;
      this.ask();
    });
    return element("label", "", `${title} `, field, element("small", "", recorded && key !== "load" ? ` had ${recorded}` : ""));
  }

  draw() {
    const untried = ({ label }) => replayer.subjects.has(label) && !view.changes.some((change) => change.label === label);
    fill(byId("changes"), ...view.changes.map((change) => this.row(change)));
    fill(byId("suggestions"), ...this.results.filter(untried).slice(0, SUGGESTIONS).map(({ label }) => {
      const suggestion = element("button", "pill code", `+ ${label}`);
      this.offer(suggestion, label);
      return suggestion;
    }));
    fill(byId("settings"), ...this.settings.map((setting) => this.field(setting)));
    this.ask();
  }

  /** @param {string} key @returns {number} 0 if it is as recorded */
  setting(key) {
    const value = Number(view.settings[key] ?? 0);
    return value === this.settings.find((setting) => setting.key === key)?.recorded ? 0 : value;
  }

  /** @returns {Question} */
  question() {
    const resized = (report.replay.pools ?? []).filter(({ name }) => this.setting(`pool ${name}`));
    return {
      changes: view.changes.map(({ label, speedup }) => [replayer.subjects.get(label).index, Number(speedup)]),
      cpus: this.setting("cpus"),
      load: this.setting("load"),
      threads: resized.flatMap(({ name, resources }) => resources.map((resource) => [resource, this.setting(`pool ${name}`)])),
    };
  }

  /** Shows what is known, and replays what is not. While a replay runs, further changes only wait: it then goes on with the latest. */
  async ask() {
    const wrong = byId("asking").querySelector("input:invalid");
    const question = this.question();
    const key = JSON.stringify(question);
    const words = [
      ...view.changes.flatMap(({ label, speedup }) => ["--faster", `${label}=${Number(speedup)}`]),
      ...this.settings.flatMap((setting) => (this.setting(setting.key) ? setting.option(this.setting(setting.key)) : [])),
    ];
    const idle = Boolean(wrong) || !words.length;
    const known = !idle && key === this.answered;
    fill(byId("whatif-command"), command("whatif", ...words)).hidden = Boolean(wrong);
    byId("outcome").ariaBusy = String(!idle && !known);
    if (wrong) fill(byId("outcome"), element("p", "worse toned", wrong.dataset.rule));
    else if (known) fill(byId("outcome"), ...this.outcome(question));
    else if (idle || !byId("outcome").querySelector(".figure")) {
      fill(byId("outcome"), element("p", "note", idle ? "Add a location, or change a number." : "Replaying the recording…"));
    }
    if (idle || known) showLoad(report.progress[this.point], known ? this.curve : null, question.load || 1);
    byId("load-after").ariaBusy = String(!idle && (!known || this.loads.length > 0));
    if (idle || this.busy || (known && !this.loads.length)) return;
    this.busy = true;
    await (known ? this.extendCurve(question) : this.replay(question));
    Object.assign(this, { busy: false, answered: key });
    this.ask();
  }

  /** Leaves in `loads` those that a service's curve still lacks. @param {Question} question */
  async replay(question) {
    Object.assign(this, { curve: null, loads: [] });
    this.answer = await replayer.ask(question).catch((error) => error);
    const capacity = report.capacity?.headroom && this.answer.headroom?.load;
    if (!capacity) return;
    const own = question.load || 1;
    const changed = question.changes.length || question.cpus || question.threads.length;
    this.curve = { capacity, points: [{ load: own, answer: this.answer }] };
    this.loads = changed ? curveLoads(Math.max(capacity, report.capacity.headroom)).filter((load) => load !== own && load < capacity) : [];
  }

  /** @param {Question} question */
  async extendCurve(question) {
    const [load] = this.loads;
    const answer = await replayer.replay({ ...question, load }).catch(() => null);
    this.loads.shift();
    if (answer) this.curve.points = [...this.curve.points, { load, answer }].sort((a, b) => a.load - b.load);
  }

  /** @param {Question} question @returns {HTMLElement[]} */
  outcome(question) {
    if (this.answer instanceof Error) {
      return [element("p", "worse toned", `This browser could not replay the recording (${this.answer.message}). The command below can.`)];
    }
    const point = report.progress[this.point];
    const { cpuSaved, headroom, points: { [this.point]: { mean, p99 } } } = this.answer;
    const service = isOfService(point) ? serviceOutcome(this.answer, question) : [];
    if (isOfService(point) && headroom.overloaded) return service;
    if (mean.gain === null) return [element("p", "note", `The recording has no answer for ${point.label}.`)];
    const latency = point.kind === "latency";
    const remarks = [
      point.open_load && "The load sets this throughput, so only latency and CPU time can fall.",
      !point.open_load && !point.capacity && !latency && mean.gain < 99 && `Throughput would change by ${signed((100 * mean.gain) / (100 - mean.gain))}.`,
      p99.gain !== null && `At the 99th percentile: ${signed(p99.gain)} (${interval(p99)}).`,
      cpuSaved.gain > 0 && `The same work would need ${percent(cpuSaved.gain)} less CPU time.`,
      question.cpus && "This assumes the same threads at the same speed: it cannot see memory bandwidth, shared caches, or pools that are sized at start-up.",
    ];
    const tone = mean.low > 0 ? "gain" : mean.high < 0 ? "worse" : "no-gain";
    const measure = point.capacity ? "time of a request at capacity" : `${latency ? "mean latency" : "time"} of ${point.label}`;
    return [
      element("p", tone, element("strong", "figure toned", signed(mean.gain)), ` gain in the ${measure} (${interval(mean)})`),
      element("p", "note", remarks.filter(Boolean).join(" ")),
      ...service,
    ];
  }
}
