// Puts the parts together, and shows one progress point at a time.

const whatIf = new WhatIf();
const flame = new Flame(whatIf);
const ranking = new Ranking((result) => {
  showWhy(result);
  showRequests(report.progress[view.point], result);
  flame.mark(result);
  whatIf.offer(byId("try-chosen"), result?.label);
});
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {(results: Result[]) => HTMLElement[]} */
function findings(results) {
  const item = (result, text) => element("li", result.verdict, element("span", "code", result.label), text);
  return [
    ...results.filter((result) => result.hot_without_gain).slice(0, 3).map((result) =>
      item(result, ` is hot, with ${percent(result.sample_share)} of the samples, but not worth optimising.`)),
    ...results.filter((result) => result.verdict === "worse").slice(-3).map((result) =>
      item(result, " makes things worse when it is faster. It probably contends for a lock or a CPU.")),
  ];
}

/** @type {(trees: Result[]) => void} */
function showTrees(trees) {
  byId("trees").hidden = trees.length === 0;
  fill(byId("tree-rows"), table([
    ["Location", "code", (tree) => tree.label],
    ["Samples", "number", shareText],
    ["Gain", "number", (tree) => signed(tree.ranked_by.gain)],
    ["95% interval", "number", (tree) => interval(tree.ranked_by)],
    ["Verdict", "verdict", (tree) => element("span", "", verdictText(tree), element("small", "", tree.indirect ? "indirectly" : ""))],
  ], trees));
}

/** @type {(point: Point, waits: Result[], locks: Row[]) => void} */
function showLimits(point, waits, locks) {
  const items = (rows, remark) => rows.map((row) => element("li", "", element("span", "code", row.label), " ", ...prose(remark(row))));
  byId("awaited").hidden = waits.length === 0;
  fill(byId("awaited-rows"), ...items(waits, (result) => result.wait.remark));
  byId("locks").hidden = locks.length === 0;
  fill(byId("lock-rows"), ...items(locks, (lock) => lock.remark));
  byId("cpus").hidden = !point.twice_the_cpus?.remark;
  fill(byId("cpus-remark"), point.twice_the_cpus?.remark ?? "");
}

/** @type {(forPaper: boolean) => void} */
function redraw(forPaper) {
  document.documentElement.dataset.theme = forPaper ? "light" : view.theme || (prefersDark.matches ? "dark" : "light");
  byId("theme").value = view.theme;
  byId("point").selectedIndex = view.point;
  const point = report.progress[view.point];
  const results = point ? report.results.filter(isOf(point)) : [];
  const answer = report.results.length ? point.answer : "There are no results. The warnings say why.";
  headline(byId("answer"), answer);
  fill(byId("meaning"), ...(point?.caption ? [point.caption] : []));
  fill(byId("findings"), ...findings(results));
  byId("results").hidden = results.length === 0;
  showService(point, choosePoint);
  if (!results.length) return showLoad(point, null, 1);
  ranking.show(results, point, forPaper);
  flame.show(view.point);
  whatIf.show(view.point, results);
  showPlan(point, whatIf);
  showLimits(point, results.filter((result) => result.wait), report.locks.filter(isOf(point)));
  showTrees(report.trees.filter(isOf(point)).filter((tree) => !tree.wrapper));
}

/** @type {(point: number) => void} */
function choosePoint(point) {
  Object.assign(view, { point, chosen: "" });
  redraw(false);
}

for (const point of report.progress) byId("point").append(element("option", "", `${point.label} (${point.capacity ? "capacity" : point.kind})`));
byId("point-choice").hidden = report.progress.length < 2;
byId("point").addEventListener("change", () => choosePoint(byId("point").selectedIndex));
byId("theme").addEventListener("change", () => {
  view.theme = byId("theme").value;
  redraw(false);
});
prefersDark.addEventListener("change", () => redraw(byId("paper").children.length > 0));
byId("to-ranking").addEventListener("click", () => ranking.focus());
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  byId("filter").focus();
});
for (const ending of ["click", "change", "keyup", "submit"]) document.addEventListener(ending, remember);
byId("filter").addEventListener("input", remember);
followPrinting(redraw);
showContext();
redraw(false);
