// Paper has no controls, so it gets a still copy of the page for each progress point, whole and in light colours.

const PRINTED_FIRST = 15; // rows of a ranking; the others come after all findings

/** @type {(original: HTMLElement) => HTMLElement} */
function stillCopy(original) {
  const copy = /** @type {HTMLElement} */ (original.cloneNode(true));
  for (const node of [copy, ...copy.querySelectorAll("[id]")]) node.removeAttribute("id");
  // A browser leaves out the buttons of a heading that it repeats on further pages.
  for (const title of copy.querySelectorAll("th button")) title.replaceWith(...title.childNodes);
  const plots = original.querySelectorAll("canvas");
  copy.querySelectorAll("canvas").forEach((canvas, index) => {
    if (canvas.width && canvas.height) canvas.getContext("2d").drawImage(plots[index], 0, 0);
  });
  return copy;
}

/**
 * Moves the end of a copy's ranking into a section of its own.
 * @type {(copy: HTMLElement, point: Point) => HTMLElement[]}
 */
function splitRanking(copy, point) {
  const ranking = /** @type {HTMLTableElement} */ (copy.querySelector(".ranking"));
  const rows = [...ranking.tBodies[0].rows].slice(PRINTED_FIRST);
  if (!rows.length || ranking.closest("[hidden]")) return [];
  const rest = element("table", ranking.className, ranking.tHead.cloneNode(true), element("tbody", "", ...rows));
  ranking.after(element("p", "note", `The other ${rows.length} are listed at the end.`));
  return [element("section", "long", element("h2", "", `The rest of the ranking for ${point.label}`), rest)];
}

/** @type {(redraw: (forPaper: boolean) => void) => void} */
function followPrinting(redraw) {
  const paper = byId("paper");
  const begin = () => {
    if (paper.children.length) return;
    const before = { point: view.point, chosen: view.chosen };
    const points = [...report.progress.keys()].sort((a, b) => Number(report.progress[a].capacity) - Number(report.progress[b].capacity));
    const copies = points.map((point) => {
      Object.assign(view, { point, chosen: point === before.point ? before.chosen : "" });
      redraw(true);
      byId("requests").hidden ||= report.progress[point].capacity; // it repeats the first endpoint's
      return stillCopy(byId("screen"));
    });
    Object.assign(view, before);
    fill(byId("appendix"), ...copies.flatMap((copy, index) => splitRanking(copy, report.progress[points[index]])));
    fill(paper, ...copies);
  };
  const end = () => {
    fill(paper);
    fill(byId("appendix"));
    redraw(false);
  };
  // Some previews only change the medium. A real print changes it to and fro, and counts its pages in between.
  let printing = false;
  addEventListener("beforeprint", () => {
    printing = true;
    begin();
  });
  addEventListener("afterprint", () => {
    printing = false;
    end();
  });
  matchMedia("print").addEventListener("change", ({ matches }) => printing || (matches ? begin() : end()));
}
