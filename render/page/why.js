// Why the chosen location gains what it does. The timeline is drawn from the very trace that goes to Perfetto.

/** @type {(event: TraceEvent, label: string, length: number) => HTMLElement} */
function spanBox(event, label, length) {
  const part = event.args?.location_pct ?? 0;
  const named = event.cat !== "ready" && event.dur > length / 25 && !["runs", "sleeps"].includes(event.name);
  const box = element("div", `span ${event.cat}`, named ? event.name : "");
  box.title = visible(`${event.name}, ${duration(event.dur * 1000)}${part ? `; ${percent(part)} of it is ${label}` : ""}`);
  box.style.cssText = `left: ${(100 * event.ts) / length}%; width: ${(100 * event.dur) / length}%; --part: ${part ? Math.max(part, 10) : 0}%`;
  return box;
}

/**
 * Along the foot of each lane, and across where it changes threads.
 * @type {(events: TraceEvent[], threads: number[], length: number) => SVGElement}
 */
function pathDrawing(events, threads, length) {
  const y = (event) => threads.indexOf(event.tid) + 0.86;
  const x = (time) => (1000 * time) / length;
  const along = events.filter((event) => event.cat === "path").map((event) => `M${x(event.ts)} ${y(event)}h${x(event.dur)}`);
  const across = events.filter((event) => event.cat === "hop").map((event) => `${event.ph === "s" ? "M" : "L"}${x(event.ts)} ${y(event)}`);
  return shape("svg", { viewBox: `0 0 1000 ${threads.length}`, preserveAspectRatio: "none" },
    shape("path", { class: "along", d: along.join("") }), shape("path", { class: "across", d: across.join("") }));
}

/** @type {(trace: Trace, label: string) => void} */
function drawTimeline({ traceEvents: events, otherData: about }, label) {
  const length = about.length_ns / 1000;
  const names = new Map(events.filter((event) => event.name === "thread_name" && event.ph === "M" && event.tid).map((event) => [event.tid, event.args.name]));
  const lanes = [...names.keys()].map((thread) => element("div", "lane", ...events
    .filter((event) => event.tid === thread && ["runs", "ready", "asleep"].includes(event.cat))
    .map((event) => spanBox(event, label, length))));
  fill(byId("threads"), ...[...names.values()].map((name) => element("div", "", name)));
  fill(byId("lanes"), ...lanes, pathDrawing(events, [...names.keys()], length));
  fill(byId("timeline-length"), duration(about.length_ns));
  fill(byId("timeline-own"), label);
  fill(byId("timeline-rest"), about.threads_left_out ? `Threads that are left out: ${about.threads_left_out}.` : "");
}

/** @type {(trace: Trace) => void} */
function saveTrace(trace) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(trace)], { type: "application/json" }));
  Object.assign(element("a"), { href, download: "why.json" }).click();
}

/** @type {(result: Result | undefined) => void} */
function showWhy(result) {
  byId("why").hidden = !result?.why;
  if (!result?.why) return;
  const { sentence, trace } = result.why;
  const disputed = result.check === "overruled" ? " That is the forecast, and trials found otherwise." : "";
  fill(byId("why-sentence"), sentence + disputed);
  byId("timeline").hidden = byId("export").hidden = !trace;
  byId("no-timeline").hidden = Boolean(trace);
  const point = report.progress.length > 1 ? ["--progress", result.progress] : [];
  fill(byId("why-command"), command("why", ...point, ...(result.label.startsWith("-") ? ["--"] : []), result.label));
  byId("export").onclick = () => saveTrace(trace);
  if (trace) drawTimeline(trace, result.label);
}
