// Runs the replay of causalctl, built as WebAssembly (../replayer), in a worker, so that the page stays quick.

/**
 * @typedef {{changes: [subject: number, speedup: number][], cpus?: number, load?: number,
 *   threads?: [resource: number, threads: number][]}} Question
 * @typedef {{load: ?number, low: ?number, high: ?number, member: number, limit: number, overloaded: boolean}} Headroom
 * @typedef {{label: string, share: number, index: number}} Subject
 * @typedef {{cpuSaved: Gain, points: {mean: Gain, p99: Gain}[], headroom: Headroom}} Answer
 */

/** The worker's whole script. Its first message is what to open, and each later one a Question. */
function replayWorker() {
  const bytes = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

  /** @type {(message: {code: string, image: string, points: number, resources: number}) => Promise<(question: Question) => number[]>} */
  async function open({ code, image, points, resources }) {
    const inflated = new Blob([bytes(image)]).stream().pipeThrough(new DecompressionStream("deflate"));
    const plain = new Uint8Array(await new Response(inflated).arrayBuffer());
    const wasm = /** @type {Row} */ ((await WebAssembly.instantiate(bytes(code))).instance.exports);
    wasm._initialize();
    const address = wasm.allocate(plain.length) >>> 0;
    new Uint8Array(wasm.memory.buffer).set(plain, address);
    const replayer = wasm.open(address, resources);
    return ({ changes, cpus = 0, load = 0, threads = [] }) => {
      for (const [subject, speedup] of changes) wasm.change(replayer, subject, speedup);
      for (const [resource, count] of threads) wasm.resize(replayer, resource, count);
      const figures = wasm.ask(replayer, cpus, load) >>> 0;
      return [...new Float64Array(wasm.memory.buffer, figures, 9 + 6 * points)];
    };
  }

  let opened;
  onmessage = ({ data }) => {
    if (!opened) opened = open(data);
    else opened.then((ask) => ask(data)).then((figures) => postMessage({ figures }), (error) => postMessage({ error: String(error) }));
  };
}

class Replayer {
  constructor() {
    /** @type {Map<string, Subject>} */
    this.subjects = new Map(report.replay?.subjects?.flatMap((subject, index) => (subject ? [[subject.label, { ...subject, index }]] : [])));
    this.last = Promise.resolve();
  }

  start() {
    this.worker = new Worker(URL.createObjectURL(new Blob([`(${replayWorker})()`], { type: "text/javascript" })));
    this.worker.postMessage({ code: report.replayer, image: report.replay.image, points: report.progress.length, resources: report.replay.resources ?? 0 });
  }

  /**
   * A subject without a name is the one before it, with the cut stacks that may be its too.
   * @param {Question} question @returns {Promise<Answer>}
   */
  async ask(question) {
    const answer = await this.replay(question);
    const isWider = (subject) => report.replay.subjects[subject + 1] === null;
    if (!question.changes.some(([subject]) => isWider(subject))) return answer;
    const changes = question.changes.map(([subject, speedup]) => [subject + Number(isWider(subject)), speedup]);
    const wider = await this.replay(/** @type {Question} */ ({ ...question, changes }));
    const gains = ({ cpuSaved, points }) => [cpuSaved, ...points.flatMap(({ mean, p99 }) => [mean, p99])];
    gains(answer).forEach((gain, index) => {
      const other = gains(wider)[index];
      if (gain.low !== null) Object.assign(gain, { low: Math.min(gain.low, other.gain), high: Math.max(gain.high, other.high) });
    });
    return answer;
  }

  /** Each waits for the one before. @param {Question} question @returns {Promise<Answer>} */
  replay(question) {
    return (this.last = this.last.catch(() => {}).then(() => this.replayNow(question)));
  }

  /** @param {Question} question @returns {Promise<Answer>} */
  async replayNow(question) {
    if (!this.worker) this.start();
    const { figures, error } = await new Promise((resolve) => {
      this.worker.onmessage = ({ data }) => resolve(data);
      this.worker.onerror = (event) => resolve({ error: event.message ?? "its worker did not start" });
      this.worker.postMessage(question);
    });
    if (error) throw new Error(error);
    const gainAt = (index) => {
      const [gain, low, high] = figures.slice(3 * index, 3 * index + 3).map((value) => (Number.isFinite(value) ? value : null));
      return { gain, low, high };
    };
    const points = report.progress.map((_, index) => ({ mean: gainAt(1 + 2 * index), p99: gainAt(2 + 2 * index) }));
    const { gain: load, low, high } = gainAt(1 + 2 * points.length);
    const [member, limit, overloaded] = figures.slice(-3);
    return { cpuSaved: gainAt(0), points, headroom: { load, low, high, member, limit, overloaded: Boolean(overloaded) } };
  }
}

const replayer = new Replayer();
