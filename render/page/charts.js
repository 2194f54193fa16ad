// The two plots, drawn by Chart.js in the colours of the style sheet, and the small curves of the ranking.

/**
 * @typedef {{min: number, max: number}} GainRange
 * @typedef {{left: number, top: number, right: number, bottom: number}} Box
 */

const TWICE_THE_TIME = -100; // a gain below it is drawn only if most of its curve lies there
const NEVER_WILD = -25;
const MOST_LABELS = 12;

/** @type {(name: string) => string} */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @type {(title: string, range: object, text?: (value: number) => ?string) => Row} */
const axis = (title, range, text = (value) => `${+value.toFixed(2)}%`.replace("-", "−")) => ({
  type: "linear",
  title: { display: true, text: title, color: colour("muted") },
  ticks: { color: colour("muted"), maxTicksLimit: 7, callback: (value) => text(value) },
  grid: { color: (line) => colour(line.tick?.value === 0 ? "muted" : "rule"), drawBorder: false },
  ...range,
});

/** @type {(id: string, config: Row, tooltip: object) => void} */
function plot(id, config, tooltip) {
  Chart.getChart(id)?.destroy();
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Object.assign(config.options, {
    animation: false,
    maintainAspectRatio: false,
    devicePixelRatio: Math.max(devicePixelRatio, 2), // for paper
    plugins: { legend: { display: false }, tooltip: { displayColors: false, ...tooltip } },
  });
  new Chart(id, config);
}

/**
 * The points so far below the others that an axis which held them would show nothing else.
 * @type {(points: CurvePoint[]) => CurvePoint[]}
 */
function outliers(points) {
  const gains = points.map((at) => at.gain).sort((a, b) => a - b);
  const [lower, middle, upper] = [0.25, 0.5, 0.75].map((part) => gains[Math.floor(part * gains.length)]);
  const floor = Math.min(NEVER_WILD, lower - 5 * (upper - lower));
  return points.filter((at) => at.gain < floor || (at.gain < TWICE_THE_TIME && middle >= TWICE_THE_TIME));
}

/** @type {(points: CurvePoint[]) => CurvePoint[]} */
function withoutOutliers(points) {
  const wild = outliers(points);
  return points.filter((at) => !wild.includes(at));
}

/** @type {(points: Gain[], least: GainRange) => GainRange} */
const rangeOf = (points, least) =>
  points.reduce(({ min, max }, { gain }) => ({ min: Math.min(min, gain), max: Math.max(max, gain) }), least);

/**
 * The gains that all curves of a progress point are drawn against, so that they can be compared.
 * @type {(results: Result[]) => GainRange}
 */
function gainRange(results) {
  const points = results.flatMap((result) => withoutOutliers(result.points));
  return rangeOf(points.filter((at) => at.low !== null && at.gain >= TWICE_THE_TIME), { min: 0, max: 5 });
}

/** @type {(result: Result, common: GainRange) => void} */
function drawCurve(result, common) {
  const wild = outliers(result.points);
  const points = [{ speedup: 0, gain: 0, low: 0, high: 0 }, ...withoutOutliers(result.points)];
  const bounded = points.filter((at) => at.low !== null);
  // One wide interval of a few trials must not flatten the curve.
  const range = rangeOf(points, common);
  const reach = (range.max - range.min) / 2;
  const y = { suggestedMin: range.min, suggestedMax: range.max };
  if (wild.length || bounded.some((at) => at.low < range.min - reach)) y.min = Math.floor((range.min - reach) / 10) * 10;
  if (bounded.some((at) => at.high > range.max + reach)) y.max = Math.ceil((range.max + reach) / 10) * 10;

  const series = (list, key) => list.map((at) => ({ x: at.speedup, y: at[key], at }));
  const tone = colour(result.verdict);
  const edge = { borderWidth: 0, pointRadius: 0, pointHitRadius: 0, pointHoverRadius: 0 };
  const hollow = points.map((at) => (at.low === null ? colour("card") : tone));
  const triangles = { showLine: false, clip: false, pointStyle: "triangle", rotation: 180, pointRadius: 7, backgroundColor: colour("worse") };
  const datasets = [
    { data: series(points, "gain"), borderColor: tone, borderWidth: 2, pointRadius: 3.5, pointBackgroundColor: hollow },
    { ...edge, data: series(bounded, "high"), fill: "+1", backgroundColor: `${tone}33` },
    { ...edge, data: series(bounded, "low") },
    { ...triangles, data: wild.map((at) => ({ x: at.speedup, y: y.min, at })) },
  ];
  const title = result.wait ? "If this wait were shorter by" : "If this code were faster by";
  const scales = { x: axis(title, { min: 0, max: 100 }), y: axis("Gain", y) };
  plot("curve", { type: "line", data: { datasets }, options: { scales, interaction: { mode: "nearest", axis: "x", intersect: false } } }, {
    filter: (item) => item.dataset.pointRadius > 0 && item.raw.x > 0,
    callbacks: {
      title: (items) => items.map((item) => `${item.raw.x}% faster`),
      label: ({ raw: { at } }) => `${signed(at.gain)} (${interval(at)})${at.trials ? `, ${at.trials} trials` : ""}`,
    },
  });
}

/** @type {(a: Box, b: Box) => boolean} */
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/**
 * A place beside a dot that covers nothing, if there is one.
 * @type {(dot: Box, width: number, area: Box, taken: Box[]) => Box | undefined}
 */
const placeLabel = (dot, width, area, taken) =>
  [0, -10, 10]
    .flatMap((shift) => [dot.right + 2, dot.left - 2 - width].map((left) =>
      ({ left, right: left + width, top: dot.top + shift, bottom: dot.bottom + shift })))
    .find((box) => box.left >= area.left && box.right <= area.right && box.top >= area.top && box.bottom <= area.bottom
      && !taken.some((other) => overlap(box, other)));

// Gives each dot its interval, and its name where there is room.
const annotations = {
  /** @param {Row} chart */
  beforeDatasetsDraw({ ctx, scales, chartArea, data }) {
    const height = (gain) => Math.min(Math.max(scales.y.getPixelForValue(gain), chartArea.top), chartArea.bottom);
    const dots = data.datasets[0].data.map(({ x: share, y: gain, result }) => {
      const [x, y] = [scales.x.getPixelForValue(share), height(gain)];
      return { result, x, left: x - 7, right: x + 7, top: y - 7, bottom: y + 7 };
    });
    const labels = [];
    ctx.save();
    ctx.font = `12px ${Chart.defaults.font.family}`;
    ctx.fillStyle = colour("text");
    ctx.textBaseline = "middle";
    for (const dot of dots.slice(0, 100)) {
      const { gain, low, high } = dot.result.ranked_by;
      ctx.strokeStyle = `${colour(dot.result.verdict)}80`;
      ctx.beginPath();
      ctx.moveTo(dot.x, height(low ?? gain));
      ctx.lineTo(dot.x, height(high ?? gain));
      ctx.stroke();

      // A line's number is at the end, so the middle goes.
      const name = visible(dot.result.label).replace(/^(.{14}).{2,}(.{14})$/u, "$1…$2");
      const box = labels.length < MOST_LABELS && placeLabel(dot, ctx.measureText(name).width, chartArea, [...labels, ...dots]);
      if (!box) continue;
      ctx.fillText(name, box.left, (box.top + box.bottom) / 2);
      labels.push(box);
    }
    ctx.restore();
  },
};

/** @type {(results: Result[], chosen: Result, choose: (result: Result) => void) => void} */
function drawScatter(results, chosen, choose) {
  const wild = outliers(results.map((result) => result.ranked_by));
  const range = rangeOf(withoutOutliers(results.map((result) => result.ranked_by)), { min: 0, max: 5 });
  const floor = range.min - (range.max - range.min) / 4;
  const dataset = {
    data: results.map((result) => ({ x: result.sample_share, y: Math.max(result.ranked_by.gain, floor), result })),
    pointStyle: results.map((result) => (wild.includes(result.ranked_by) ? "triangle" : "circle")),
    rotation: 180,
    pointBackgroundColor: results.map((result) => colour(result.verdict)),
    pointBorderColor: results.map((result) => colour(result === chosen ? "text" : "card")),
    pointBorderWidth: 1.5,
    pointRadius: results.map((result) => (result === chosen ? 7 : 5)),
    pointHoverRadius: 7,
    clip: false,
  };
  const top = results.filter((result) => result.verdict === "gain").reduce((most, result) => Math.max(most, result.ranked_by.high), 5);
  const options = {
    scales: {
      x: axis("Share of the samples", { min: 0, grace: "8%" }),
      y: axis(`Gain if ${chosen.ranked_by.speedup}% faster`, { grace: "8%", suggestedMin: 0, suggestedMax: top, ...(wild.length && { min: floor }) }),
    },
    // Choosing redraws this chart, which must first finish with the event.
    onClick: (_, [dot]) => dot && setTimeout(() => choose(results[dot.index])),
  };
  plot("scatter", { type: "scatter", data: { datasets: [dataset] }, options, plugins: [annotations] }, {
    callbacks: {
      label: ({ raw: { result } }) => `${visible(result.label)}: ${signed(result.ranked_by.gain)} (${interval(result.ranked_by)})`,
    },
  });
  fill(byId("scatter-note"), ...(wild.length ? ["A triangle marks a loss that lies off the scale."] : []));
}

/** @type {(result: Result, range: GainRange) => SVGElement} */
function sparkline(result, range) {
  const y = (gain) => 22 - (20 * (Math.max(gain, range.min) - range.min)) / (range.max - range.min);
  const points = [`0,${y(0)}`, ...result.points.map((at) => `${at.speedup * 0.6},${y(at.gain)}`)].join(" ");
  return shape("svg", { class: "spark", viewBox: "0 0 60 24", "aria-hidden": "true" },
    shape("line", { x1: 0, x2: 60, y1: y(0), y2: y(0) }), shape("polyline", { points }));
}
