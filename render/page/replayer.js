// Runs the replay of causalctl, built as WebAssembly (../replayer), in a worker, so that the page stays quick.

/**
 * @typedef {{changes: [subject: number, speedup: number][], cpus?: number}} Question
 * @typedef {{label: string, share: number, index: number}} Subject
 * @typedef {{cpuSaved: Gain, points: {mean: Gain, p99: Gain}[]}} Answer
 */

/** The worker's whole script. Its first message is what to open, and each later one a Question. */
function replayWorker() {
  const bytes = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

  /** @type {(message: {code: string, image: string, points: number}) => Promise<(question: Question) => number[]>} */
  async function open({ code, image, points }) {
    const inflated = new Blob([bytes(image)]).stream().pipeThrough(new DecompressionStream("deflate"));
    const plain = new Uint8Array(await new Response(inflated).arrayBuffer());
    const wasm = /** @type {Row} */ ((await WebAssembly.instantiate(bytes(code))).instance.exports);
    wasm._initialize();
    const address = wasm.allocate(plain.length) >>> 0;
    new Uint8Array(wasm.memory.buffer).set(plain, address);
    const replayer = wasm.open(address);
    return ({ changes, cpus = 0 }) => {
      for (const [subject, speedup] of changes) wasm.change(replayer, subject, speedup);
      const figures = wasm.ask(replayer, cpus) >>> 0;
      return [...new Float64Array(wasm.memory.buffer, figures, 3 + 6 * points)];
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
    this.worker.postMessage({ code: report.replayer, image: report.replay.image, points: report.progress.length });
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
    return { cpuSaved: gainAt(0), points: report.progress.map((_, index) => ({ mean: gainAt(1 + 2 * index), p99: gainAt(2 + 2 * index) })) };
  }
}

const replayer = new Replayer();
