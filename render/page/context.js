// What holds for all progress points: the warnings, the hosts, the waits, the GPU's samples and the runs.

function showHosts() {
  const differing = report.hosts.filter((host) => host.differences.length);
  const rows = differing.flatMap(({ host, differences }) => differences.map((row) => ({ host, ...row })));
  const measure = (row) => `${row.measure === "gain" ? "gain" : "CPU time saved"} for ${row.progress}`;
  byId("hosts").hidden = report.hosts.length === 0;
  byId("hosts").append(element("p", "note", differing.length
    ? `${differing.length} of the ${report.hosts.length} hosts ${differing.length === 1 ? "differs" : "differ"} from the median of the others.`
    : `None of the ${report.hosts.length} hosts clearly differs from the others.`));
  if (!rows.length) return;
  byId("hosts").append(table([
    ["Host", "code", (row) => row.host],
    ["Location", "code", (row) => row.location],
    ["Here", "number", (row) => signed(row.gain)],
    ["95% interval", "number", interval],
    ["Others", "number", (row) => signed(row.others.gain)],
    ["Measure", "", measure],
  ], rows.slice(0, 1000)));
}

function showGpu() {
  const { kernels, lines, instructions } = report.gpu_samples;
  const common = [["Samples", "number", (row) => percent(row.share)], ["Kernel", "code", (row) => row.kernel]];
  const line = ["Line", "code", (row) => (row.file ? `${row.file}:${row.line ?? 0}` : "")];
  const instruction = ["Instruction", "code", (row) => `${row.address ?? ""} ${row.instruction ?? ""}`];
  byId("gpu").hidden = kernels.length === 0;
  for (const [title, rows, columns] of [["Kernels", kernels, []], ["Lines", lines, [line]], ["Instructions", instructions, [line, instruction]]]) {
    if (rows.length) byId("gpu").append(element("h3", "", title), table([...common, ...columns], rows.slice(0, 200)));
  }
}

/** @type {(options: ?Row) => string} */
function describeOptions(options) {
  const plain = (value) => (typeof value === "object" ? JSON.stringify(value) : value);
  return Object.entries(options ?? {})
    .filter(([, value]) => value && value.length !== 0)
    .map(([key, value]) => key.endsWith("_ns")
      ? `${key.slice(0, -3)} ${duration(Number(value))}`
      : `${key.replaceAll("_", " ")} ${value === true ? "" : [value].flat().map(plain).join(", ")}`)
    .join(" · ");
}

/** @type {(run: Row) => void} */
function showRun(run) {
  const facts = {
    Target: run.target,
    Started: run.started,
    Host: [run.host, run.kernel && `Linux ${run.kernel}`, run.cpus && `${run.cpus} CPUs`].filter(Boolean).join(" · "),
    Options: describeOptions(run.options),
    Recording: run.fidelity !== null && `Its replay has a fidelity of ${run.fidelity.toFixed(2)}, 1 being exact.`,
    Trials: (run.trials || run.fidelity === null) && count(run.trials) + (run.elapsed_ns ? ` in ${duration(run.elapsed_ns)}` : "") + (run.profiler === "coz" ? ", by Coz" : ""),
    Cost: run.slowdown_pct !== null && `It slowed the target by ${percent(run.slowdown_pct)}, and held ${run.held_ns ? `threads for ${duration(run.held_ns)}` : "no thread"}.`,
    "Sampling and probes": run.probing_pct !== null && run.held_ns && `They alone took ${percent(run.probing_pct)}.`,
    End: [run.state, run.reason].filter(Boolean).join(": "),
  };
  const entries = Object.entries(facts).filter(([, value]) => value);
  byId("runs").append(element("h3", "", run.id ?? run.source),
    element("dl", "", ...entries.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)])));
}

function showContext() {
  const subject = [...new Set(report.runs.map((run) => run.target ?? run.source))].slice(0, 3).join(", ");
  document.title = fill(byId("subject"), `Causal profile of ${subject}`).textContent;
  for (const { message, code, note } of report.warnings) {
    const text = message.replace(/(?<![.?])$/, ".");
    byId(note ? "notes" : "warnings").append(
      element("li", "", element("strong", "", note ? "Note: " : "Warning: "), ...prose(text), " ", element("small", "code", code)));
  }
  showHosts();
  showGpu();
  report.runs.forEach(showRun);
  for (const { trials, reason, cause } of report.void_trials) {
    byId("runs").append(element("p", "note", `${count(trials)} more did not count, because ${cause}. `, element("small", "code", reason)));
  }
}
