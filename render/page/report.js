// The report that the page is drawn from (docs/report-json.md, explore.c and service.c), and what the reader has chosen.

/**
 * @typedef {{gain: number, low: ?number, high: ?number}} Gain
 * @typedef {Gain & {speedup: number, trials: number, interpolated?: boolean, p99?: ?Gain}} CurvePoint
 * @typedef {{ph: string, name: string, pid: number, tid: number, cat?: string, id?: number, ts?: number, dur?: number,
 *   args?: {name?: string, location_pct?: number, ends?: string, waited_ns?: number, of_location?: boolean}}} TraceEvent
 * @typedef {{traceEvents: TraceEvent[], otherData: {length_ns: number, threads_left_out: number}}} Trace
 * @typedef {{progress: string, kind: string}} OfPoint
 * @typedef {OfPoint & {location: string, label: string, location_kind: string, function: ?string, file: ?string,
 *   line: ?number, module: ?string, sample_share: number, share_known: boolean, points: CurvePoint[], ranked_by: CurvePoint,
 *   verdict: string, hot_without_gain: boolean, levels_off_at: ?number, phase_scale: number, method: string, basis: string,
 *   check: ?string, forecast_points?: CurvePoint[], trial_points?: CurvePoint[], cpu_saved: ?Gain, wait: ?{remark: string},
 *   why?: {sentence: string, trace?: ?Trace}, call: ?Row, indirect: boolean, wrapper?: boolean, caller: ?string, debug_package: ?string, rank?: number}} Result
 * @typedef {{name: string, label: string, kind: string, answer: string, caption: ?string, open_load: boolean, endpoint: boolean, capacity: boolean,
 *   p99_ns: ?number, twice_the_cpus: ?{remark: ?string}}} Point
 * @typedef {{name: string, location: ?string, depth: number, wait: boolean, waited: number, points: ?(Partial<Gain> & {share: number})[]}} Call
 * @typedef {OfPoint & {goal: number, reached: boolean, most: Gain, steps: (Gain & {label: string, speedup: ?number, pool?: string, threads?: number})[]}} Plan
 * @typedef {{cpus: number, most_cpus: number, speedup: number, subjects?: ?{label: string, share: number}[], image?: string,
 *   pools?: {name: string, threads: number, resources: number[]}[], limits?: Row[], resources?: number}} Replay
 * @typedef {Record<string, any>} Row
 * @typedef {{results: Result[], trees: Result[], progress: Point[], flame: Call[], plans: Plan[], replay: ?Replay,
 *   locks: (OfPoint & Row)[], warnings: Row[], runs: Row[], void_trials: Row[], gpu_samples: Record<string, Row[]>,
 *   sources: Record<string, Record<string, string>>, replayer?: string}} Report
 * @typedef {{label: string, speedup: number | string}} Change  Its speedup is as typed, and may be wrong.
 */

/** @type {Report} */
const report = JSON.parse(document.getElementById("data").textContent);

/** @type {(point: Point) => (row: OfPoint) => boolean} */
const isOf = (point) => (row) => row.progress === point.name && row.kind === point.kind;

// Every control is set from this, and never the other way round. So Back finds controls and figures agreeing.
const view = {
  point: Math.max(report.progress.findIndex((point) => !point.capacity && report.results.some(isOf(point))), 0),
  theme: "",
  filter: "",
  order: { key: "rank", direction: "ascending" },
  chosen: "",
  widths: "gain",
  goal: 0,
  changes: /** @type {Change[]} */ ([]),
  settings: /** @type {Record<string, string>} */ ({}),
  request: "slow",
};

// The file may have been written anew since, and then it starts afresh.
const edition = document.getElementById("data").textContent.length;
if (history.state?.edition === edition) Object.assign(view, history.state.view);

/** @type {() => void} */
const remember = () => history.replaceState({ edition, view }, "");
