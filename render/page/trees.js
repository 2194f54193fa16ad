// The trees that a filter matches. The report ranks only the best, so others are replayed when they are looked for.

const REPLAYED_TREES = 5;

/**
 * As judge.c has it for a forecast.
 * @type {(gain: Gain) => string}
 */
const verdictOf = ({ low, high }) => (low > 0.1 ? "gain" : high < -1 ? "worse" : high < 0.2 ? "no-gain" : "unclear");

class TreeFinder {
  /** @param {() => void} onAnswer */
  constructor(onAnswer) {
    this.onAnswer = onAnswer;
    /** @type {Map<string, ?Answer>} */
    this.answers = new Map();
  }

  /**
   * Those that are known so far. `onAnswer` is called when there is one more.
   * @param {string} wanted in lower case @param {Point} point @returns {Result[]}
   */
  find(wanted, point) {
    const name = wanted.replace(/^tree:/, "");
    const functionOf = (label) => label.slice("tree:".length).toLowerCase();
    const matches = ({ label }) => label.startsWith("tree:") && functionOf(label).includes(name);
    const ranked = [...report.results, ...report.trees].filter(isOf(point)).filter(matches);
    const others = [...replayer.subjects.values()]
      .filter((subject) => matches(subject) && !ranked.some(({ label }) => label === subject.label))
      .sort((a, b) => Number(functionOf(b.label) === name) - Number(functionOf(a.label) === name))
      .slice(0, REPLAYED_TREES);
    const unknown = others.find(({ label }) => !this.answers.has(label));
    if (unknown && !this.busy) this.replay(unknown);
    return [...ranked.filter((result) => !report.results.includes(result)), ...others.flatMap((subject) => this.result(subject, point))];
  }

  /** A failure is What if's to tell. @param {Subject} subject */
  async replay({ label, index }) {
    this.busy = true;
    this.answers.set(label, await replayer.ask({ changes: [[index, report.replay.speedup]] }).catch(() => null));
    this.busy = false;
    this.onAnswer();
  }

  /** @param {Subject} subject @param {Point} point @returns {Partial<Result>[]} one, or none */
  result({ label, share }, point) {
    const answer = this.answers.get(label);
    const { mean, p99 } = answer?.points[report.progress.indexOf(point)] ?? {};
    if (mean?.gain == null) return [];
    const at = { ...mean, speedup: report.replay.speedup, trials: 0, p99: p99.gain === null ? null : p99 };
    return [{
      label, location: label, location_kind: "tree", function: label.slice("tree:".length), sample_share: share, share_known: !point.endpoint,
      points: [at], ranked_by: at, verdict: verdictOf(at), method: "forecast", basis: "forecast", cpu_saved: answer.cpuSaved,
    }];
  }
}
