// The table of one progress point's results, which sorts, filters and chooses what the plots show.

const LEADING_ROWS = 100;

/** @type {Record<string, {compare: (a: Result, b: Result) => number, first: string, noun?: string}>} */
const ORDERS = {
  rank: { compare: (a, b) => a.rank - b.rank, first: "ascending" },
  name: { compare: (a, b) => a.label.localeCompare(b.label, "en", { numeric: true }), first: "ascending", noun: "name" },
  share: { compare: (a, b) => a.sample_share - b.sample_share, first: "descending", noun: "their samples" },
  gain: { compare: (a, b) => a.ranked_by.gain - b.ranked_by.gain, first: "descending", noun: "their gain" },
};

/**
 * A further column, for a point that has more to show than its gain.
 * @type {{applies: (point: Point) => boolean, title: string, text: (result: Result) => ?string}[]}
 */
const BESIDE_GAIN = [
  { applies: (point) => point.open_load, title: "CPU saved", text: (result) => result.cpu_saved && percent(result.cpu_saved.gain) },
  {
    applies: (point) => point.p99_ns !== null || point.endpoint,
    title: "p99",
    text: (result) => {
      const tail = result.points.find((at) => at.speedup === result.ranked_by.speedup)?.p99;
      return tail && signed(tail.gain);
    },
  },
];

/** @type {(call: Row) => string} */
const callText = ({ file, line, label, address }) => [line && `${file?.split("/").at(-1)}:${line}`, label ?? address].filter(Boolean).join(" ");

class Ranking {
  /** @param {(result: Result | undefined) => void} onChoice */
  constructor(onChoice) {
    this.onChoice = onChoice;
    this.limit = LEADING_ROWS;
    this.trees = new TreeFinder(() => this.whole || this.draw());
    this.body = byId("ranking").tBodies[0];

    byId("filter").addEventListener("input", () => this.filterBy(byId("filter").value));
    byId("unfilter").addEventListener("click", () => {
      this.filterBy("");
      byId("filter").focus();
    });
    byId("more").addEventListener("click", () => {
      this.limit = Infinity;
      this.draw();
      this.body.rows[LEADING_ROWS].querySelector("button").focus();
    });
    for (const title of document.querySelectorAll("[data-sort]")) {
      title.addEventListener("click", () => this.sortBy(title.getAttribute("data-sort")));
    }
    this.body.addEventListener("keydown", (event) => this.move(event));
  }

  /** @param {Result[]} results @param {Point} point @param {boolean} whole by rank, whatever the filter and the limit */
  show(results, point, whole) {
    Object.assign(this, { point, whole, range: gainRange(results) });
    this.beside = BESIDE_GAIN.find(({ applies }) => applies(point));
    Object.assign(fill(byId("beside-gain"), this.beside?.title ?? ""), { hidden: !this.beside });
    this.results = results.map((result, index) => ({ ...result, rank: index + 1 }));
    this.mixed = new Set(results.map(basisText)).size > 1;
    byId("filter").value = view.filter;
    this.draw();
  }

  /** @param {string} text */
  filterBy(text) {
    view.filter = text;
    if (byId("filter").value !== text) byId("filter").value = text;
    this.draw();
  }

  /** @param {string} key */
  sortBy(key) {
    const reversed = view.order.direction === "ascending" ? "descending" : "ascending";
    view.order = { key, direction: key === view.order.key ? reversed : ORDERS[key].first };
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  move(event) {
    const at = this.listed.findIndex((result) => result.label === view.chosen);
    const to = { ArrowDown: Math.max(at, 0) + 1, ArrowUp: at - 1, Home: 0, End: this.listed.length - 1 }[event.key];
    if (!this.listed[to]) return;
    event.preventDefault();
    this.choose(this.listed[to]);
    this.focus();
  }

  focus() {
    this.body.querySelector("[tabindex='0']")?.focus();
  }

  /** @param {Result} result @returns {HTMLElement} */
  row(result) {
    const at = result.ranked_by;
    const remarks = [this.mixed && basisText(result), result.indirect && "indirectly"].filter(Boolean);
    const row = element("tr", result.verdict,
      element("td", "number rank", Number.isInteger(result.rank) ? result.rank : "–"),
      element("td", "code", Object.assign(element("button", "", result.label), { title: visible(result.location) }),
        ...(result.call ? [element("small", "", callText(result.call))] : [])),
      cell("Samples", "number", shareText(result)),
      cell("Gain", "number toned", (at.interpolated ? "≈ " : "") + signed(at.gain)),
      cell("95% interval", "number", interval(at)),
      ...(this.beside ? [cell(this.beside.title, "number", this.beside.text(result) ?? "")] : []),
      element("td", "curve", sparkline(result, this.range)),
      element("td", "verdict", element("span", "toned", verdictText(result)), ...remarks.map((remark) => element("small", "", remark))));
    row.addEventListener("click", () => {
      this.choose(result);
      // In one column, the curve is not beside the row.
      if (byId("detail").offsetLeft === byId("listing").offsetLeft) byId("detail").scrollIntoView();
    });
    return row;
  }

  /** @returns {string} */
  note() {
    const merit = this.point.open_load ? "the CPU time saved" : "the low end of the interval";
    const { key, direction } = this.order;
    const trees = this.listed.filter((result) => !Number.isInteger(result.rank)).length;
    const order = ORDERS[key].noun ? `sorted by ${ORDERS[key].noun}` : `ranked by ${merit}`;
    const basis = { forecast: "a forecast", trials: "trials", confirmed: "a forecast that trials confirmed" }[basisText(this.results[0])];
    return [
      `${this.listed.length - trees} of ${this.results.length} locations${trees ? ` and ${trees} ${trees === 1 ? "tree" : "trees"}` : ""}, ${order}${direction === ORDERS[key].first ? "" : ", in reverse"}.`,
      trees ? " A tree is a function with all that it calls." : "",
      this.listed.some((result) => result.indirect) ? " An indirect gain comes mostly from queueing less." : "",
      this.mixed ? "" : ` The gains are from ${basis ?? basisText(this.results[0])}.`,
      this.listed.some((result) => result.ranked_by.interpolated) ? " A gain with ≈ draws on other speedups." : "",
    ].join("");
  }

  /** They have no rank, so each gets one between those of its neighbours. @param {string} wanted @returns {Result[]} */
  matchingTrees(wanted) {
    const merit = (result) => (this.point.open_load ? result.cpu_saved : result.ranked_by)?.low ?? 0;
    return (wanted ? this.trees.find(wanted, this.point) : [])
      .sort((a, b) => merit(b) - merit(a))
      .map((tree) => ({ ...tree, rank: this.results.filter((result) => merit(result) >= merit(tree)).length + 0.5 }));
  }

  draw() {
    const wanted = this.whole ? "" : view.filter.trim().toLowerCase();
    const focused = this.body.contains(document.activeElement);
    this.order = this.whole ? { key: "rank", direction: "ascending" } : view.order;
    const located = this.results.filter((result) =>
      [result.label, result.location, result.file, result.function, result.call?.label].some((text) => text?.toLowerCase().includes(wanted)));
    this.matching = [...located, ...this.matchingTrees(wanted)];
    const sign = this.order.direction === "ascending" ? 1 : -1;
    this.listed = this.matching.toSorted((a, b) => sign * ORDERS[this.order.key].compare(a, b)).slice(0, this.whole ? Infinity : this.limit);

    this.body.replaceChildren();
    for (const result of this.listed) this.body.append(this.row(result));
    for (const title of document.querySelectorAll("#ranking [data-sort]")) {
      title.parentElement.ariaSort = title.getAttribute("data-sort") === this.order.key ? this.order.direction : null;
    }
    byId("listing").ariaBusy = String(Boolean(this.trees.busy));
    fill(byId("shown"), this.listed.length ? this.note() : this.trees.busy ? "Replaying the recording…" : `None of the ${this.results.length} locations matches “${view.filter.trim()}”.`);
    byId("more").hidden = this.listed.length === this.matching.length;
    byId("unfilter").hidden = this.listed.length > 0;
    this.choose(this.matching.find((result) => result.label === view.chosen) ?? this.listed[0]);
    if (focused) this.focus();
  }

  /** @param {Result | undefined} result */
  choose(result) {
    view.chosen = result?.label ?? "";
    // The table is one stop for the Tab key, and the arrows move within it.
    const stop = Math.max(this.listed.indexOf(result), 0);
    this.listed.forEach((listed, index) => {
      const row = this.body.rows[index];
      row.classList.toggle("chosen", listed === result);
      Object.assign(row.querySelector("button"), { tabIndex: index === stop ? 0 : -1, ariaPressed: listed === result });
    });
    byId("detail").hidden = !result;
    byId("spread").hidden = !result?.share_known;
    if (result) showDetail(result, this.results, this.range);
    if (result?.share_known) drawScatter(this.matching, result, (other) => this.choose(other));
    this.onChoice(result);
  }
}
