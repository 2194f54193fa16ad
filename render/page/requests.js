// An endpoint's requests: where their time goes, what the slowest did besides, and one of them across tiers and hosts.

/** @typedef {{kind: string, depth: number, start_ns: number, end_ns: number, tier: ?string, host: ?string, location: ?string, text: string}} Span */

/**
 * A lane for each tier at each depth of calls, and more where calls were made side by side.
 * @type {(spans: Span[], chosen: Result | undefined) => Lane[]}
 */
function requestLanes(spans, chosen) {
  const hosts = new Set(spans.map((span) => span.host)).size;
  const lanes = [];
  for (const { kind, depth, start_ns: start, end_ns: end, tier, host, location, text } of spans) {
    const name = (tier ?? "a thread") + (hosts > 1 ? ` on ${host}` : "");
    const isFree = (lane) => lane.name === name && lane.depth === depth && lane.stretches.at(-1).end <= start + 1;
    const lane = lanes.find(isFree) ?? lanes[lanes.push({ name, depth, stretches: [] }) - 1];
    const marked = location && location === chosen?.location ? " marked" : "";
    lane.stretches.push({ start, end, className: kind + marked, label: text, text: `from ${duration(start)}, for ${duration(end - start)}: ${text}` });
  }
  return lanes.sort((a, b) => a.depth - b.depth);
}

/** @type {(endpoint: Endpoint, chosen: Result | undefined) => void} */
function showRequest(endpoint, chosen) {
  const request = { slow: endpoint.tail?.example, slowest: endpoint.slowest, typical: endpoint.typical }[view.request];
  byId("request").hidden = !request;
  if (!request) return;
  for (const choice of byId("request-choice").children) {
    choice.ariaPressed = choice.value === view.request;
    choice.onclick = () => {
      view.request = choice.value;
      showRequest(endpoint, chosen);
    };
  }
  fill(byId("request-note"), `It took ${duration(request.took_ns)}, and came ${duration(request.at_ns)} into the recording. Below each call is what the called tier did.`);
  drawTimeline(byId("request-lanes"), requestLanes(request.spans, chosen), request.took_ns);
}

/** @type {(point: Point, chosen: Result | undefined) => void} */
function showRequests(point, chosen) {
  byId("requests").hidden = !isOfService(point);
  if (!isOfService(point)) return;
  const endpoint = endpointOf(point);
  const { name, time, tail, mean_ns } = endpoint;
  for (const title of byId("requests").querySelectorAll("h2 .code")) fill(title, name);
  const indented = ({ depth, text }) => {
    const node = element("span", "within", text);
    node.style.setProperty("--depth", depth);
    return node;
  };
  fill(byId("time-rows"), table([
    ["Part", "name", indented],
    ["Times", "number", (part) => count(part.per_request)],
    ["Time", "number", (part) => duration(part.ns)],
    ["Share", "number", (part) => percent((100 * part.ns) / mean_ns)],
  ], time));
  fill(byId("tail-sentence"), tail?.others_mean_ns
    ? `${tail.requests} of ${endpoint.requests} requests took ${duration(tail.mean_ns)} on average, and the others ${duration(tail.others_mean_ns)}.`
    : "Too few of its requests were seen whole to tell.");
  fill(byId("causes"), ...(tail?.causes ?? []).map((cause) => element("li", "", element("strong", "", duration(cause.extra_ns)), " more ", ...prose(cause.remark))));
  showRequest(endpoint, chosen);
}
