// A service's state: its headroom and its endpoints, which choose what the rest of the page is about.

/**
 * @typedef {{load: number, p99_ns: ?number}} LoadPoint
 * @typedef {Row & {name: string, per_second: number, mean_ns: number, p50_ns: number, p99_ns: number, load_curve: LoadPoint[]}} Endpoint
 */

/** @type {(point: Point) => boolean} */
const isOfService = (point) => Boolean(point?.endpoint || point?.capacity);

/**
 * For the capacity's point, the endpoint that costs users most time.
 * @type {(point: Point) => Endpoint}
 */
const endpointOf = (point) => report.endpoints.find(({ name }) => point.endpoint && name === point.name) ?? report.endpoints[0];

/** @type {(endpoint: Endpoint) => number} */
const pointOf = (endpoint) => report.progress.findIndex((point) => point.endpoint && point.name === endpoint.name);

/** @type {(ns: ?number) => string} */
const timeText = (ns) => (ns === null ? "–" : duration(ns));

/** @type {(name: string, percentage: number, text: string) => HTMLElement} */
function meter(name, percentage, text) {
  const track = element("span", "meter");
  track.style.setProperty("--to", `${percentage}%`);
  return element("li", "", element("span", "", name), track, element("span", "", text));
}

/** @type {(choose: (point: number) => void) => HTMLElement} */
function endpointTable(choose) {
  const all = { name: "All, by capacity", per_second: report.capacity.now_per_second, point: report.progress.findIndex((point) => point.capacity) };
  const rows = [...report.endpoints.map((endpoint) => ({ ...endpoint, point: pointOf(endpoint) })), all];
  const time = (key) => (row) => (row === all ? "" : timeText(row[key]));
  const best = ({ point }) => {
    const result = report.results.find(isOf(report.progress[point]));
    if (result?.verdict !== "gain") return element("span", "note", "none is certain");
    return element("span", "", element("span", "gain toned", signed(result.ranked_by.gain)), " ", element("span", "code", result.label));
  };
  const drawn = table([
    ["Endpoint", "code name", (row) => Object.assign(element("button", "link", row.name), { ariaPressed: row.point === view.point })],
    ["Per second", "number", (row) => count(row.per_second)],
    ["p50", "number", time("p50_ns")],
    ["p99", "number", time("p99_ns")],
    ["Users’ time", "number", (row) => (row === all ? "" : percent(row.time_share))],
    ["Best change", "", best],
  ], rows);
  drawn.querySelectorAll("tbody tr").forEach((row, index) => {
    row.classList.toggle("chosen", rows[index].point === view.point);
    row.addEventListener("click", () => {
      choose(rows[index].point);
      byId("endpoint-rows").querySelector(".chosen button").focus();
    });
  });
  return drawn;
}

/** @type {(point: Point, choose: (point: number) => void) => void} */
function showService(point, choose) {
  byId("service").hidden = !isOfService(point);
  if (!isOfService(point)) return;
  const { remark, headroom, pools } = report.capacity;
  fill(byId("state"), headline(element("h1"), remark));
  fill(byId("endpoint-rows"), endpointTable(choose));
  fill(byId("meters"),
    ...(headroom ? [meter("Load", 100 / headroom, `${Math.round(100 / headroom)}% of capacity`)] : []),
    ...pools.map(({ name, threads, busy, on_demand }) => (on_demand
      ? element("li", "", element("span", "", name), element("span", "", "a thread for each connection"), element("span", "", `${threads} at once`))
      : meter(name, busy, `${threads} ${threads === 1 ? "thread" : "threads"}, ${Math.round(busy)}% busy`))));
  fill(byId("held"), report.held.map(({ remark }) => remark).join(" ")).hidden = !report.held.length;
  fill(byId("outside"), ...report.outside.slice(0, 3).map((outside) => element("li", "", ...prose(outside.remark))));
}
