// The reader's own changes, and their gain together.

const SUGGESTIONS = 4;

/**
 * A field keeps what was typed. While that is wrong, its `rule` is shown in place of an answer.
 * @type {(attributes: Row, rule: string) => HTMLInputElement}
 */
function numberField(attributes, rule) {
  const field = Object.assign(document.createElement("input"), { type: "number", required: true, autocomplete: "off" }, attributes);
  field.dataset.rule = rule;
  return field;
}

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
    const most = report.replay?.most_cpus;
    const cpus = numberField({ id: "cpu-count", min: 1, max: most, required: false }, `The number of CPUs is a whole one from 1 to ${most}.`);
    byId("cpus-label").append(cpus);
    cpus.addEventListener("input", () => {
      view.cpus = cpus.value;
      this.ask();
    });
    fill(byId("cpus-had"), report.replay?.cpus ? `It had ${report.replay.cpus}.` : "");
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
    if (!view.changes.some((change) => change.label === label)) this.set([...view.changes, { label, speedup: report.replay.speedup }]);
  }

  /** @param {Change[]} changes */
  set(changes) {
    view.changes = changes;
    this.draw();
  }

  /** With all else as it was recorded. @param {Change[]} changes */
  tryOnly(changes) {
    view.cpus = report.replay.cpus || "";
    this.set(changes);
    this.visit(changes[0].label);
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
    this.set(view.changes.toSpliced(index, 1));
    (byId("changes").querySelectorAll(".remove")[Math.min(index, view.changes.length - 1)] ?? byId("subject-name")).focus();
  }

  /** @param {Change} change @returns {HTMLElement} */
  row(change) {
    const attributes = { min: 0, max: 100, value: change.speedup, ariaLabel: visible(`Speedup of ${change.label}, in percent`) };
    const slider = Object.assign(document.createElement("input"), { type: "range" }, attributes);
    const number = numberField({ ...attributes, step: "any" }, "A speedup is the time saved, from 0 to 100%: twice as fast is 50%.");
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

  draw() {
    const untried = ({ label }) => replayer.subjects.has(label) && !view.changes.some((change) => change.label === label);
    fill(byId("changes"), ...view.changes.map((change) => this.row(change)));
    fill(byId("suggestions"), ...this.results.filter(untried).slice(0, SUGGESTIONS).map(({ label }) => button("pill code", `+ ${label}`, () => {
      this.add(label);
      this.visit(label);
    })));
    byId("cpu-count").value = view.cpus;
    this.ask();
  }

  /** @returns {Question} */
  question() {
    return {
      changes: view.changes.map(({ label, speedup }) => [replayer.subjects.get(label).index, Number(speedup)]),
      cpus: Number(view.cpus) === report.replay.cpus ? 0 : Number(view.cpus),
    };
  }

  /** While a replay runs, further changes only wait: it then goes on with the latest. */
  async ask() {
    const wrong = byId("asking").querySelector("input:invalid");
    byId("whatif-command").hidden = Boolean(wrong);
    if (wrong) {
      fill(byId("outcome"), element("p", "worse toned", wrong.dataset.rule)).ariaBusy = "false";
      return;
    }
    const question = this.question();
    const key = JSON.stringify(question);
    const empty = !question.changes.length && !question.cpus;
    const words = view.changes.flatMap(({ label, speedup }) => ["--faster", `${label}=${Number(speedup)}`]);
    fill(byId("whatif-command"), command("whatif", ...words, ...(question.cpus ? ["--cpus", String(question.cpus)] : [])));
    const known = key === this.answered;
    byId("outcome").ariaBusy = String(!empty && !known);
    if (empty || known || !byId("outcome").querySelector(".figure")) {
      const waiting = empty ? "Add a location, or change the number of CPUs." : "Replaying the recording…";
      fill(byId("outcome"), ...(known ? this.outcome(question) : [element("p", "note", waiting)]));
    }
    if (empty || known || this.busy) return;
    this.busy = true;
    try {
      this.answer = await replayer.ask(question);
    } catch (error) {
      this.answer = error;
    }
    Object.assign(this, { busy: false, answered: key });
    this.ask();
  }

  /** @param {Question} question @returns {HTMLElement[]} */
  outcome(question) {
    if (this.answer instanceof Error) {
      return [element("p", "worse toned", `This browser could not replay the recording (${this.answer.message}). The command below can.`)];
    }
    const point = report.progress[this.point];
    const { cpuSaved, points: { [this.point]: { mean, p99 } } } = this.answer;
    if (mean.gain === null) return [element("p", "note", `${point.label} was not passed while recording.`)];
    const latency = point.kind === "latency";
    const remarks = [
      point.open_load && "The load sets this throughput, so only latency and CPU time can fall.",
      !point.open_load && !latency && mean.gain < 99 && `Throughput would change by ${signed((100 * mean.gain) / (100 - mean.gain))}.`,
      p99.gain !== null && `At the 99th percentile: ${signed(p99.gain)} (${interval(p99)}).`,
      cpuSaved.gain > 0 && `The same work would need ${percent(cpuSaved.gain)} less CPU time.`,
      question.cpus && "This assumes the same threads at the same speed: it cannot see memory bandwidth, shared caches, or pools that are sized at start-up.",
    ];
    const tone = mean.low > 0 ? "gain" : mean.high < 0 ? "worse" : "no-gain";
    return [
      element("p", tone, element("strong", "figure toned", signed(mean.gain)), ` gain in the ${latency ? "mean latency" : "time"} of ${point.label} (${interval(mean)})`),
      element("p", "note", remarks.filter(Boolean).join(" ")),
    ];
  }
}
