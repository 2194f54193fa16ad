// Paper has no controls, so it gets a still copy of the page for each progress point, whole and in light colours.

/** @type {(original: HTMLElement) => HTMLElement} */
function stillCopy(original) {
  const copy = /** @type {HTMLElement} */ (original.cloneNode(true));
  for (const node of [copy, ...copy.querySelectorAll("[id]")]) node.removeAttribute("id");
  const plots = original.querySelectorAll("canvas");
  copy.querySelectorAll("canvas").forEach((canvas, index) => {
    if (canvas.width && canvas.height) canvas.getContext("2d").drawImage(plots[index], 0, 0);
  });
  return copy;
}

/** @type {(redraw: (forPaper: boolean) => void) => void} */
function followPrinting(redraw) {
  const paper = byId("paper");
  const begin = () => {
    if (paper.children.length) return;
    const before = { point: view.point, chosen: view.chosen };
    const copies = report.progress.map((_, point) => {
      Object.assign(view, { point, chosen: point === before.point ? before.chosen : "" });
      redraw(true);
      return stillCopy(byId("screen"));
    });
    Object.assign(view, before);
    fill(paper, ...copies);
  };
  const end = () => {
    fill(paper);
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
