// The reader's own changes, and their gain together.

const SUGGESTIONS = 4;

/** @type {(type: string, label: string, value: number) => HTMLInputElement} */
const percentInput = (type, label, value) =>
  Object.assign(document.createElement("input"), { type, min: "0", max: "100", value, ariaLabel: visible(`Speedup of ${label}, in percent`) });

class WhatIf {
  constructor() {
    this.subjects = new Map(report.replay?.subjects?.map((label, index) => [label, index]));
    this.subjects.delete(null);
    byId("whatif").hidden = !report.replay;
    byId("asking").hidden = !this.subjects.size;
    byId("too-long").hidden = this.subjects.size > 0;
    byId("subjects").append(...[...this.subjects.keys()].map((label) => new Option(undefined, visible(label))));
    byId("adding").addEventListener("submit", (event) => {
      event.preventDefault();
      this.addTyped();
    });
    byId("subject-name").addEventListener("input", (event) => {
      fill(byId("unknown-subject"));
      // Anything but typing is a pick from the list.
      if ((event.inputType ?? "insertReplacementText") === "insertReplacementText") this.addTyped();
    });
    const cpus = Object.assign(byId("cpu-count"), { max: report.replay?.most_cpus });
    cpus.addEventListener("input", () => {
      if (!cpus.validity.valid) return;
      view.cpus = Number(cpus.value);
      this.ask();
    });
    cpus.addEventListener("change", () => (cpus.value = view.cpus || ""));
    fill(byId("cpus-had"), report.replay?.cpus ? `It had ${report.replay.cpus}.` : "");
  }

  /** @param {number} point @param {Result[]} results */
  show(point, results) {
    Object.assign(this, { point, results });
    if (report.replay) this.draw();
  }

  /** Makes a button add a location, or hides it if that cannot be replayed. @param {HTMLElement} offer @param {string} label */
  offer(offer, label) {
    offer.hidden = !this.subjects.has(label);
    offer.onclick = () => {
      this.add(label);
      byId("whatif").scrollIntoView();
    };
  }

  addTyped() {
    const typed = byId("subject-name").value.trim();
    const label = [...this.subjects.keys()].find((known) => visible(known) === typed);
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

  /** @param {Change} change @returns {HTMLElement} */
  row(change) {
    const [slider, number] = ["range", "number"].map((type) => percentInput(type, change.label, change.speedup));
    number.step = "any";
    for (const [input, other] of [[slider, number], [number, slider]]) {
      input.addEventListener("input", () => {
        if (!input.value || !input.validity.valid) return;
        change.speedup = Number(other.value = input.value);
        this.ask();
      });
    }
    number.addEventListener("change", () => (number.value = String(change.speedup)));
    const remove = button("remove", "×", () => this.set(view.changes.filter((other) => other !== change)));
    remove.ariaLabel = visible(`Remove ${change.label}`);
    const unit = change.label.startsWith("wait:") ? "% shorter" : "% faster";
    return element("li", "", element("span", "code", change.label), slider, element("span", "amount", number, unit), remove);
  }

  draw() {
    const untried = ({ label }) => this.subjects.has(label) && !view.changes.some((change) => change.label === label);
    fill(byId("changes"), ...view.changes.map((change) => this.row(change)));
    fill(byId("suggestions"), ...this.results.filter(untried).slice(0, SUGGESTIONS).map(({ label }) => button("pill code", `+ ${label}`, () => this.add(label))));
    byId("cpu-count").value = view.cpus || "";
    this.ask();
  }

  /** @returns {Question} */
  question() {
    return {
      changes: view.changes.map(({ label, speedup }) => [this.subjects.get(label), speedup]),
      cpus: view.cpus === report.replay.cpus ? 0 : view.cpus,
    };
  }

  /** While a replay runs, further changes only wait: it then goes on with the latest. */
  async ask() {
    const question = this.question();
    const key = JSON.stringify(question);
    const empty = !question.changes.length && !question.cpus;
    const words = view.changes.flatMap(({ label, speedup }) => ["--faster", `${label}=${speedup}`]);
    fill(byId("whatif-command"), command("whatif", ...words, ...(question.cpus ? ["--cpus", String(question.cpus)] : [])));
    const known = key === this.answered;
    byId("outcome").ariaBusy = String(!empty && !known);
    if (empty || known || !this.answer) {
      const waiting = empty ? "Add a location, or change the number of CPUs." : "Replaying the recording…";
      fill(byId("outcome"), ...(known ? this.outcome(question) : [element("p", "note", waiting)]));
    }
    if (empty || known || this.busy) return;
    this.busy = true;
    try {
      this.replayer ??= new Replayer();
      this.answer = await this.replayer.ask(question);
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
