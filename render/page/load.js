// A service after a change: its capacity, its endpoints' latencies, and the curve of p99 against the load.

/** @typedef {{capacity: number, points: {load: number, answer: Answer}[]}} LoadCurve  Both go by multiples of the recorded load. */

const CURVE_STEPS = 12;

/**
 * Round factors below the capacity, as in loads.c.
 * @type {(capacity: number) => number[]}
 */
function curveLoads(capacity) {
  const least = capacity / CURVE_STEPS;
  const step = [1, 2, 2.5, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
  const loads = Array.from({ length: CURVE_STEPS }, (_, index) => Math.round((index + 1) * step * 1e6) / 1e6);
  return [...new Set([1, ...loads])].filter((load) => load < capacity).sort((a, b) => a - b);
}

/**
 * With too few requests to tell, the 99th percentile moves as the mean does.
 * @type {(endpoint: Endpoint, answer: Answer) => {mean_ns: ?number, p99_ns: ?number}}
 */
function latencyAfter(endpoint, answer) {
  const { mean, p99 } = answer.points[pointOf(endpoint)];
  const after = (ns, gain) => (gain === null ? null : ns * (1 - gain / 100));
  return { mean_ns: after(endpoint.mean_ns, mean.gain), p99_ns: after(endpoint.p99_ns, p99.gain ?? mean.gain) };
}

/** @type {(headroom: Headroom, question: Question) => ?string} */
function limitText({ member, limit }, { cpus, threads }) {
  const found = report.replay.limits.find((other) => other.member === member && other.limit === limit);
  const resized = threads.find(([resource]) => resource === found?.resource)?.[1];
  if (resized) return found.text.replace(/^the \w+ threads?/, resized === 1 ? "the one thread" : `the ${resized} threads`);
  return cpus ? found?.text.replace(/^the (\d+ CPUs|CPU)/, cpus === 1 ? "the CPU" : `the ${cpus} CPUs`) : found?.text;
}

/** @type {(answer: Answer, question: Question) => HTMLElement[]} */
function serviceOutcome(answer, question) {
  const { headroom } = answer;
  const rate = (load) => count(load * report.capacity.now_per_second);
  const limit = limitText(headroom, question);
  const sentences = headroom.high === null ? [] : [
    question.load && `${rate(question.load)} requests a second are ${headroom.overloaded ? "too many: " : ""}${Math.round((100 * question.load) / headroom.load)}% of capacity.`,
    `Capacity would be ${rate(headroom.load)} a second (${rate(headroom.low)} to ${rate(headroom.high)}), and is ${rate(report.capacity.headroom)} now.`,
    limit && `What saturates first: ${limit}.`,
  ];
  const change = (key) => (endpoint) => `${timeText(endpoint[key])} → ${timeText(latencyAfter(endpoint, answer)[key])}`;
  return [
    element("p", headroom.overloaded ? "worse toned" : "", sentences.filter(Boolean).join(" ")),
    ...(headroom.overloaded ? [] : [table([["Endpoint", "code", ({ name }) => name], ["Mean", "number", change("mean_ns")], ["p99", "number", change("p99_ns")]], report.endpoints)]),
  ];
}

/**
 * Each curve ends at a dashed line, which is its capacity.
 * @type {(id: string, endpoint: Endpoint, changed: ?LoadCurve, load: number) => void}
 */
function drawLoad(id, endpoint, changed, load) {
  const { now_per_second: rate, headroom } = report.capacity;
  const curves = [{ label: "As recorded", tone: colour("focus"), capacity: headroom, points: endpoint.load_curve, marked: 1 }];
  if (changed) {
    const points = changed.points.map(({ load: at, answer }) => ({ load: at, ...latencyAfter(endpoint, answer) }));
    curves.push({ label: "With What if", tone: colour("gain"), capacity: changed.capacity, points, marked: load });
  }
  const datasets = curves.flatMap(({ label, tone, capacity, points, marked }) => {
    const known = points.filter((at) => at.p99_ns > 0);
    const pointRadius = known.map((at) => (at.load === marked ? 7 : 2.5));
    return [
      { label, data: known.map((at) => ({ x: at.load * rate, y: at.p99_ns })), borderColor: tone, backgroundColor: tone, borderWidth: 2, pointRadius },
      { data: [0, 1].map((y) => ({ x: capacity * rate, y })), yAxisID: "yWhole", borderColor: tone, borderWidth: 1, borderDash: [4, 4], pointRadius: 0 },
    ];
  });
  const times = [endpoint.p99_ns, ...datasets.filter(({ label }) => label).flatMap(({ data }) => data.map(({ y }) => y))];
  const roundTime = (ns) => (/^[125]0*$/.test(String(Math.round(ns))) ? duration(ns) : null);
  const scales = {
    x: axis("Requests a second, of all endpoints", { min: 0 }, count),
    y: axis("p99", { type: "logarithmic", min: Math.min(...times) / 2, max: 1.5 * Math.max(...times) }, roundTime),
    yWhole: { type: "linear", display: false, min: 0, max: 1 },
  };
  scales.y.ticks.maxTicksLimit = 100;
  plot(id, { type: "line", data: { datasets }, options: { scales, interaction: { mode: "nearest", intersect: false } } }, {
    filter: (item) => Boolean(item.dataset.label),
    callbacks: {
      title: (items) => items.map(({ raw }) => `${count(raw.x)} a second, ${count(raw.x / rate)} times the load`),
      label: ({ dataset, raw }) => `${dataset.label}: ${duration(raw.y)}`,
    },
  });
}

// What if is far from the top of the page, so its curve also shows beside it.
const loadAfter = byId("load").closest("section").cloneNode(true);
loadAfter.querySelector("canvas").id = "load-after";
loadAfter.classList.add("control");
byId("plan").before(loadAfter);

/** @type {(point: Point, changed: ?LoadCurve, load: number) => void} */
function showLoad(point, changed, load) {
  for (const id of ["load", "load-after"]) {
    const section = byId(id).closest("section");
    section.hidden = !isOfService(point) || !report.capacity.headroom || (section === loadAfter && !changed);
    if (section.hidden) continue;
    fill(section.querySelector("h2 .code"), endpointOf(point).name);
    section.querySelector(".legend .changed").hidden = !changed;
    drawLoad(id, endpointOf(point), changed, load);
  }
}
