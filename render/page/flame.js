// The call tree, with the callers on top. The same boxes take their widths from gains or from samples.

/** @typedef {Call & {parent?: Frame, children: Frame[], box: HTMLElement, gain?: ?Gain, share?: number, width?: number}} Frame */

const NARROWEST = 0.05; // percent of the graph

class Flame {
  /** @param {WhatIf} whatIf */
  constructor(whatIf) {
    this.whatIf = whatIf;
    /** @type {Frame[]} */
    this.frames = [];
    const callers = [];
    for (const call of report.flame) {
      const frame = { ...call, parent: callers[call.depth - 1], children: [], box: labelledBox(call.wait ? "wait" : "", call.name) };
      frame.parent?.children.push(frame);
      Object.assign(frame.box, {
        onclick: () => this.zoom(frame),
        onfocus: () => this.choose(frame),
        onmouseenter: () => this.describe(frame),
        onkeydown: (event) => this.move(frame, event),
      });
      this.frames.push(callers[call.depth] = frame);
    }
    this.zoomed = this.chosen = this.frames[0];
    // A profile without stacks has only leaves, which the ranking shows better.
    byId("flame").hidden = !this.frames.some((frame) => frame.depth > (report.replay ? 0 : 1));
    byId("calls").append(...this.frames.map((frame) => frame.box));
    byId("calls").addEventListener("mouseleave", () => this.describe(this.chosen));
    byId("unzoom").addEventListener("click", () => this.zoom(this.frames[0]));
    for (const choice of byId("widths").children) {
      choice.addEventListener("click", () => {
        view.widths = choice.value;
        this.draw();
      });
    }
  }

  /** @param {number} point */
  show(point) {
    if (byId("flame").hidden) return;
    this.endpoint = report.progress[point].endpoint && report.progress[point].label;
    for (const frame of this.frames) {
      const own = frame.points[point];
      Object.assign(frame, { share: own?.share ?? 0, gain: own?.gain == null ? null : own });
    }
    this.hasGains = this.frames.some((frame) => frame.gain?.low > 0.1);
    this.draw();
  }

  /** @param {Result | undefined} result */
  mark(result) {
    const name = result?.wait ? result.label : result?.function;
    for (const frame of this.frames) frame.box.classList.toggle("marked", frame.name === name);
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.zoomed = this.chosen = frame;
    this.draw();
    frame.box.focus({ preventScroll: true });
  }

  /** It is the graph's one stop for the Tab key, and what goes to What if. @param {Frame} frame */
  choose(frame) {
    this.chosen = frame;
    for (const { box } of this.frames) box.tabIndex = box === frame.box ? 0 : -1;
    this.whatIf.offer(byId("try-call"), frame.location);
    this.describe(frame);
  }

  /** @param {Frame} frame @param {KeyboardEvent} event */
  move(frame, event) {
    const shown = (frames) => frames.filter((other) => !other.box.hidden);
    const row = shown(this.frames).filter((other) => other.depth === frame.depth);
    const to = {
      ArrowUp: frame.parent,
      ArrowDown: shown(frame.children).sort((a, b) => b.width - a.width)[0],
      ArrowLeft: row[row.indexOf(frame) - 1],
      ArrowRight: row[row.indexOf(frame) + 1],
    }[event.key];
    moveFocus(event, to?.box);
  }

  /** @param {Frame} frame */
  describe(frame) {
    const facts = [
      frame.share > 0 && `${percent(frame.share)} of ${this.endpoint ? "its" : "the"} samples`,
      !this.endpoint && frame.waited >= 0.05 && `${duration(frame.waited * 1e7)} of waiting a second`,
      frame.gain && `gains ${percent(frame.gain.gain)} (${interval(frame.gain)}) if ${report.replay.speedup}% ${frame.wait ? "shorter" : "faster"} here`,
    ];
    fill(byId("call"), element("strong", "code", frame.name), `: ${facts.filter(Boolean).join(", ")}.`);
  }

  /** Gains do not add up, so a box may be wider than its own gain, to hold its children. The rest is then pale. */
  measure() {
    for (const frame of this.frames.toReversed()) {
      const own = Math.max(frame.gain?.gain ?? 0, 0);
      const children = frame.children.reduce((sum, child) => sum + child.width, 0);
      frame.width = this.byGain ? Math.max(own, children) : frame.share;
      const due = (frame.share * (report.replay?.speedup ?? 0)) / 100;
      frame.box.style.setProperty("--worth", `${frame.gain ? Math.round(100 * Math.min(own / (due || 1), 1)) : 0}%`);
      frame.box.style.setProperty("--filled", `${this.byGain && frame.gain && frame.width ? (100 * own) / frame.width : 100}%`);
    }
  }

  /** @param {Frame} frame @param {number} left @param {number} width @returns {number} the depth that is drawn */
  place(frame, left, width) {
    if (!(width >= NARROWEST)) return 0;
    frame.box.hidden = false;
    Object.assign(frame.box.style, { left: `${left}%`, width: `${width}%`, top: `calc(${frame.depth} * var(--row))` });
    let depth = frame.depth + 1;
    for (const child of frame.children) {
      const part = frame.depth < this.zoomed.depth ? Number(this.lineage.has(child)) : child.width / frame.width;
      depth = Math.max(depth, this.place(child, left, part * width));
      left += part * width;
    }
    return depth;
  }

  /** @returns {string} */
  note() {
    if (!report.replay) return "Widths are samples. Widths by gain need a recording, which `--method forecast` or `auto` makes.";
    if (!this.hasGains) return "Widths are samples, since nothing here would bring a certain gain by being faster.";
    return this.byGain
      ? `A box is as wide as the gain if it were ${report.replay.speedup}% faster, with all that it calls and waits for. Its end is pale where its parts’ gains add up to more than its own.`
      : "A box is as wide as its CPU time, as in any profiler. Grey boxes take time but would gain little, and waits do not show.";
  }

  draw() {
    this.byGain = this.hasGains && view.widths === "gain";
    this.measure();
    while (this.zoomed.parent && !this.zoomed.width) this.zoomed = this.zoomed.parent;
    this.lineage = new Set();
    for (let frame = this.zoomed; frame; frame = frame.parent) this.lineage.add(frame);
    for (const frame of this.frames) frame.box.hidden = true;
    byId("calls").style.setProperty("--rows", this.place(this.frames[0], 0, 100));

    for (const choice of byId("widths").children) {
      Object.assign(choice, { ariaPressed: (choice.value === "gain") === this.byGain, disabled: !this.hasGains });
    }
    fill(byId("flame-note"), this.endpoint ? `Only what the requests of ${this.endpoint} run or wait for. ` : "", ...prose(this.note()));
    byId("unzoom").hidden = !this.zoomed.parent;
    this.choose(this.chosen.box.hidden ? this.zoomed : this.chosen);
  }
}
