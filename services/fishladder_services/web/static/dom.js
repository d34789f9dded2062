// Building the page. Text from the server only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const badge = (word) => element("span", { className: `badge ${word}` }, word);

export const generationLink = (number) =>
  number === null ? "" : element("a", { href: `generation?n=${number}` }, number);

export function showText(id, text) {
  byId(id).textContent = text ?? "";
  byId(id).hidden = !text;
}

// A fact whose value is null or empty is left out.
export function showFacts(id, facts) {
  const known = Object.entries(facts).filter(([, value]) => value !== null && value !== "");
  const entry = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  byId(id).replaceChildren(...known.map(entry));
}

// `columns` maps each heading to a function from an item to its cell.
export function showTable(id, items, columns, ifEmpty = "") {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell ?? "")));
  const rows = items.map((item) => row("td", Object.values(columns).map((cell) => cell(item))));
  const table = element("table", {}, row("th", Object.keys(columns)), ...rows);
  byId(id).replaceChildren(items.length ? table : element("p", { className: "muted" }, ifEmpty));
}

export function showWarnings(warnings) {
  const notice = (text) => element("p", { className: "notice" }, `Warning: ${text}`);
  byId("warnings").replaceChildren(...warnings.map(notice));
}
