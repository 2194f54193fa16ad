// Why the chosen location gains what it does. The timeline is drawn from the very trace that goes to Perfetto.

/** @typedef {{from: number, to: number, at: number, verb: string, ends: string, waited_ns: number, of_location: boolean}} HandOver */

const TOLD_HAND_OVERS = 6;

/** @type {(events: TraceEvent[]) => HandOver[]} */
function handOvers(events) {
  const hops = events.filter((event) => event.cat === "hop");
  return hops.flatMap((end, index) => (end.ph === "f" ? [{ from: hops[index - 1].tid, to: end.tid, at: 1000 * end.ts, verb: end.name, ...end.args }] : []))
    .sort((a, b) => a.at - b.at);
}

/** @type {(hop: HandOver, names: Map<number, string>) => string} */
function handOverText({ from, to, verb, ends, waited_ns }, names) {
  const place = verb === "wakes" && ends !== "sleeps" ? ` in ${ends}` : "";
  return `${names.get(from)} ${verb} ${names.get(to)}, which has waited ${duration(waited_ns)}${place}.`;
}

/** @type {(event: TraceEvent, label: string, ending: ?string) => Stretch} */
function stretchOf({ cat, name, ts, dur, args }, label, ending) {
  const part = args?.location_pct ?? 0;
  const named = cat !== "ready" && !["runs", "sleeps"].includes(name);
  const doing = named ? `${cat === "runs" ? "runs" : "sleeps in"} ${name}` : name;
  const text = `${doing}: ${duration(1000 * dur)}${part ? `, ${percent(part)} of it ${label}` : ""}. ${ending ? `Then ${ending}` : ""}`;
  return { start: 1000 * ts, end: 1000 * (ts + dur), className: cat, label: named ? name : "", text, part: part && Math.max(part, 10) };
}

/**
 * The limiting path lies along the foot of the lanes, with an arrow where it changes threads.
 * @type {(trace: Trace, label: string) => void}
 */
function drawTrace({ traceEvents: events, otherData: about }, label) {
  const names = new Map(events.filter((event) => event.name === "thread_name" && event.ph === "M" && event.tid).map((event) => [event.tid, event.args.name]));
  const hops = handOvers(events).map((hop) => ({ ...hop, text: handOverText(hop, names) }));
  const longest = hops.toSorted((a, b) => Number(b.of_location) - Number(a.of_location) || b.waited_ns - a.waited_ns).slice(0, TOLD_HAND_OVERS);
  const told = hops.filter((hop) => longest.includes(hop));
  const ending = (event) => hops.find((hop) => hop.to === event.tid && Math.abs(hop.at - 1000 * (event.ts + event.dur)) < 1)?.text;
  const lanes = [...names].map(([thread, name]) => ({
    name,
    stretches: events.filter((event) => event.tid === thread && ["runs", "ready", "asleep"].includes(event.cat))
      .map((event) => stretchOf(event, label, ending(event))),
  }));

  const mark = (node, start, end, threads) => {
    const rows = threads.map((thread) => [...names.keys()].indexOf(thread));
    node.style.cssText = `--first: ${Math.min(...rows)}; --last: ${Math.max(...rows)}`;
    node.classList.toggle("up", rows[0] > rows[1]);
    return placed(node, start, end, about.length_ns);
  };
  const along = events.filter((event) => event.cat === "path").map(({ ts, dur, tid }) => mark(element("i", "along"), 1000 * ts, 1000 * (ts + dur), [tid]));
  const across = hops.map((hop) => {
    const arrow = element("i", "across", ...(told.includes(hop) ? [element("b", "", told.indexOf(hop) + 1)] : []));
    return mark(Object.assign(arrow, { title: visible(hop.text), ariaHidden: true }), hop.at, hop.at, [hop.from, hop.to]);
  });
  drawTimeline(byId("why-lanes"), lanes, about.length_ns, [...along, ...across]);
  fill(byId("hand-overs"), ...told.map((hop) => element("li", "", `At ${duration(hop.at)}, ${hop.text}`)));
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
  fill(byId("why-sentence"), ...prose(sentence + disputed));
  byId("timeline").hidden = byId("export").hidden = !trace;
  byId("no-timeline").hidden = trace !== null; // A service has its requests' timelines instead.
  const point = report.progress.length > 1 ? ["--progress", result.progress] : [];
  fill(byId("why-command"), command("why", ...point, ...(result.label.startsWith("-") ? ["--"] : []), result.label));
  byId("export").onclick = () => saveTrace(trace);
  if (trace) drawTrace(trace, result.label);
}
