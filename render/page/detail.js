// One location: its curve, its measurements and its source.

/** @type {(result: Result) => string} */
function detailNote(result) {
  const at = result.ranked_by;
  const wild = outliers(result.points).map((point) => `${signed(point.gain)} at ${point.speedup}%`);
  return [
    result.wait?.remark && !result.call ? `${result.label} ${result.wait.remark} ` : "",
    result.call ? `${result.wait ? "It is" : "It makes"} ${result.call.remark}. ` : "",
    `If ${at.speedup}% ${result.wait ? "shorter" : "faster"}: ${signed(at.gain)} (${interval(at)}), ${result.basis === "forecast" ? "by the forecast" : `from ${at.trials} trials`}`,
    at.interpolated ? " at this and other speedups." : ".",
    {
      inconclusive: " Its trials cannot check the forecast: they are too few, too noisy, or known to err on such a target.",
      confirmed: " They confirm the forecast.",
      replaced: " They agree with the forecast, which is rough.",
      overruled: " The forecast disagrees. Believe the trials.",
      upheld: " The trials disagree, as they tend to on such a target. Believe the forecast.",
    }[result.check] ?? "",
    " The band is the 95% interval.",
    result.points.some((point) => point.low === null) ? " A hollow dot has too few trials for one." : "",
    wild.length ? ` A triangle marks an outlier that lies off the scale: ${wild.join(", ")}.` : "",
    result.levels_off_at ? ` Beyond ${result.levels_off_at}%, something else is the limit.` : "",
    result.phase_scale < 1 ? ` It was tried while unusually busy, so its gains are scaled by ${result.phase_scale}.` : "",
  ].join("");
}

/**
 * The unbroken stretch of lines around the result, with the gain of each line that was tried.
 * @type {(result: Result, results: Result[]) => HTMLElement[]}
 */
function sourceRows(result, results) {
  const lines = Object.hasOwn(report.sources, result.file) ? report.sources[result.file] : {};
  if (!(result.line in lines)) return [];
  const tried = new Map(results.filter((other) => other.file === result.file).reverse().map((other) => [other.line, other]));
  tried.set(result.line, result);
  const [before, after] = result.location_kind === "line" ? [8, 8] : [2, 20];
  let first = result.line;
  while (first > result.line - before && first - 1 in lines) first--;

  const rows = [];
  for (let number = first; number <= result.line + after && number in lines; number++) {
    const here = tried.get(number);
    const text = element("td");
    text.textContent = lines[number];
    rows.push(element("tr", here ? `${here.verdict} ${here === result ? "chosen" : ""}` : "",
      element("td", "number", number), element("td", "number toned", here ? signed(here.ranked_by.gain) : ""), text));
  }
  return rows;
}

/**
 * A column with one method's own gains.
 * @type {(title: string, points: CurvePoint[]) => Column}
 */
const gainsOf = (title, points) =>
  [title, "number", (at) => points.filter((own) => own.speedup === at.speedup).map((own) => signed(own.gain)).join("")];

/** @type {(result: Result, results: Result[], range: GainRange) => void} */
function showDetail(result, results, range) {
  fill(byId("detail-title"), result.label);
  const place = result.file && (result.line ? `${result.file}:${result.line}` : result.file);
  const inside = result.location_kind === "line" && result.function;
  const nameless = [result.caller && `runs under ${result.caller}`, result.debug_package && `for its name, install ${result.debug_package}`];
  fill(byId("detail-place"), [inside, place ?? result.module, ...nameless].filter(Boolean).join(" · "));
  drawCurve(result, range);
  fill(byId("detail-note"), ...prose(detailNote(result)));
  fill(byId("measurements"), table([
    ["Faster by", "number", (at) => `${at.speedup}%`],
    ["Gain", "number", (at) => signed(at.gain)],
    ["95% interval", "number", interval],
    ...(result.points.some((at) => at.p99) ? [["99th percentile", "number", (at) => (at.p99 ? signed(at.p99.gain) : "")]] : []),
    ...(result.check ? [gainsOf("Forecast", result.forecast_points), gainsOf("By trials", result.trial_points)] : []),
    ...(result.method === "forecast" ? [] : [["Trials", "number", (at) => at.trials]]),
  ], result.points));

  const rows = sourceRows(result, results);
  byId("source").hidden = !result.file;
  fill(byId("source"), rows.length
    ? element("table", "", element("tbody", "", ...rows))
    : element("p", "note", ...prose("The source was not at hand. Give its folder to `causalctl report --source-dir`.")));
}
