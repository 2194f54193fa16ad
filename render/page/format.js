// Figures as text, and elements. Strings enter the page only here, and only as text nodes.

/**
 * @typedef {Node | string | number} Content
 * @typedef {[title: string, className: string, content: (row: any) => Content]} Column
 */

/** @type {(id: string) => any} */
const byId = (id) => document.getElementById(id);

/**
 * Spells out what would not show, or would reorder the text around it.
 * @type {(text: string | number) => string}
 */
const visible = (text) =>
  String(text).replace(/[\p{Cc}\p{Cf}]/gu, (c) => {
    const code = c.codePointAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });

/** @type {<T extends Element>(node: T, ...children: Content[]) => T} */
function fill(node, ...children) {
  node.replaceChildren(...children.map((child) => (child instanceof Node ? child : visible(child))));
  return node;
}

/** @type {(tag: string, className?: string, ...children: Content[]) => HTMLElement} */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  return fill(node, ...children);
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: Node[]) => SVGElement} */
function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return fill(node, ...children);
}

/** @type {(className: string, text: string, act: () => void) => HTMLElement} */
const button = (className, text, act) => Object.assign(element("button", className, text), { onclick: act });

/**
 * A box of a drawing. The style sheet hides its label where too little of that would show.
 * @type {(className: string, label: string) => HTMLElement}
 */
const labelledBox = (className, label) => element("button", `box ${className}`, element("span", "", label));

/** @type {(event: KeyboardEvent, to: HTMLElement | undefined) => void} */
function moveFocus(event, to) {
  if (!to) return;
  event.preventDefault();
  to.focus();
}

/**
 * A sentence that was written for a terminal, where backticks set off a command or a statement. If that has backticks of its
 * own, all of them stay.
 * @type {(text: string) => Content[]}
 */
function prose(text) {
  const parts = text.split(/(?<![^\s(])`([^`]+)`(?![^\s.,;:)])/);
  return parts.some((part) => part.includes("`")) ? [text] : parts.map((part, index) => (index % 2 ? element("code", "", part) : part));
}

/**
 * Its first sentence is set large.
 * @type {(heading: HTMLElement, text: string) => HTMLElement}
 */
function headline(heading, text) {
  const [, first, rest] = text.match(/^(.*?\.(?= [A-Z`])|.*)(.*)$/s);
  return fill(heading, ...prose(first), element("span", "", ...prose(rest)));
}

/**
 * On a phone, a row takes several lines, and each cell shows its title.
 * @type {(title: string, className: string, ...children: Content[]) => HTMLElement}
 */
function cell(title, className, ...children) {
  const node = element("td", className, ...children);
  node.dataset.title = title;
  return node;
}

/** @type {(columns: Column[], rows: any[]) => HTMLElement} */
function table(columns, rows) {
  const head = element("tr", "", ...columns.map(([title, kind]) => element("th", kind.replace("code", ""), title)));
  const body = element("tbody");
  for (const row of rows) {
    body.append(element("tr", "", ...columns.map(([title, kind, content]) => cell(title, kind, content(row)))));
  }
  return Object.assign(element("div", "scroll", element("table", "rows", element("thead", "", head), body)), { tabIndex: 0 });
}

/**
 * The command that asks the same of this report's profiles, quoted for a shell.
 * @type {(verb: string, ...words: string[]) => string}
 */
function command(verb, ...words) {
  const files = report.runs.map(({ source }) => (source === "standard input" ? "FILE" : source.replace(/^-/, "./-")));
  const quoted = [...new Set(files), ...words].map((word) =>
    (/^[\w./:=,+@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  return ["causalctl", verb, ...quoted].join(" ");
}

/**
 * Step for step as in words.c, so that the page and the text report show the same digits.
 * @type {(value: number, decimals: number) => number}
 */
const rounded = (value, decimals) =>
  (Math.sign(value) * Math.round((Math.round(Math.abs(value) * 1000) / 1000) * 10 ** decimals)) / 10 ** decimals + 0;

/** @type {(value: number) => string} */
const tenths = (value) => {
  const decimals = Math.abs(rounded(value, 1)) < 100 ? 1 : 0;
  const [scale, unit] = /** @type {[number, string]} */ (Math.abs(value) < 1e9 ? [1e6, "M"] : [1e9, "G"]);
  return (Math.abs(value) < 1e6 ? rounded(value, decimals).toFixed(decimals) : (value / scale).toFixed(1) + unit).replace("-", "−");
};
/** @type {(value: number) => string} */
const percent = (value) => `${tenths(value)}%`;
/** @type {(value: number) => string} */
const signed = (value) => (rounded(value, 1) > 0 ? "+" : "") + percent(value);
/** @type {(at: Gain) => string} */
const interval = (at) => (at.low === null ? "too few trials" : `${tenths(at.low)} to ${tenths(at.high)}`);
/** @type {(value: number) => string} */
const count = (value) => rounded(value, Number(value < 100) + Number(value < 10)).toLocaleString("en");

/** @type {(ns: number) => string} */
function duration(ns) {
  const power = [3, 2, 1].find((each) => ns >= 0.9995 * 1000 ** each) ?? 0;
  return `${count(ns / 1000 ** power)} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @type {(result: Result) => string} */
function shareText(result) {
  if (result.location_kind === "wait") return "–";
  if (result.location_kind === "gpu" && !result.sample_share) return "GPU";
  return result.share_known ? percent(result.sample_share) : "unknown";
}

/** @type {(result: Result) => string} */
function verdictText(result) {
  if (result.levels_off_at) return `levels off at ${result.levels_off_at}%`;
  if (result.hot_without_gain) return "hot, but no gain";
  return { gain: "worth it", unclear: "unclear", "no-gain": "no gain", worse: "worse if faster" }[result.verdict];
}

/** @type {(result: Result) => string} */
const basisText = (result) =>
  ({ overruled: "trials, against the forecast", upheld: "forecast, against the trials" })[result.check] ?? result.basis;
