// Sorting, search, exact readings and a cursor on the time axis. The page is complete without them.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {HTMLTableCellElement} cell
 * @returns {number | string | null} null for a cell without a value
 */
function sortKey(cell) {
  const data = cell.querySelector("data");
  const bySize = cell.classList.contains("by-size");
  if (data) return bySize ? Math.abs(Number(data.value)) : Number(data.value);
  const text = cell.textContent?.trim();
  return text && text !== "-" ? text : null;
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
  const was = heading.getAttribute("aria-sort");
  const ascending = was ? was === "descending" : heading.classList.contains("text");
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const body = table.tBodies[0];
  const keyed = Array.from(body.rows, (row) => ({
    row,
    key: sortKey(row.cells[heading.cellIndex]),
  }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const order =
      typeof a === "number" && typeof b === "number" ? a - b : collator.compare(`${a}`, `${b}`);
    return ascending ? order : -order;
  });
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
}

/** @param {HTMLTableElement} table */
function makeSortable(table) {
  for (const heading of table.querySelectorAll("th")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}

/**
 * A build's commands are long and mostly alike. Each is shown without the words that most commands
 * of its program have, and opens to its full text.
 * @param {HTMLTableElement} table
 */
function shortenCommands(table) {
  const LONGEST_SHOWN_WHOLE = 120;
  /** @type {Map<string, {cell: Element, words: string[]}[]>} */
  const byProgram = new Map();
  for (const cell of table.querySelectorAll("tbody .remark")) {
    const words = (cell.textContent ?? "").split(" ");
    if (!byProgram.has(words[0])) byProgram.set(words[0], []);
    byProgram.get(words[0])?.push({ cell, words });
  }
  for (const commands of byProgram.values()) {
    const uses = new Map();
    for (const { words } of commands)
      for (const word of new Set(words)) uses.set(word, (uses.get(word) ?? 0) + 1);
    for (const { cell, words } of commands) {
      const whole = words.join(" ");
      const own = words.slice(1).map((word) => (uses.get(word) > commands.length / 2 ? "…" : word));
      if (whole.length <= LONGEST_SHOWN_WHOLE || own.every((word) => word === "…")) continue;
      const kept = own.filter((word, i) => word !== "…" || own[i - 1] !== "…");
      const details = document.createElement("details");
      const summary = document.createElement("summary");
      summary.append([words[0].split("/").pop(), ...kept].join(" "));
      details.append(summary, whole);
      cell.replaceChildren(details);
    }
  }
}

/**
 * Hides the rows that lack any of the words. In a table of groups, a row also has the words of the
 * row that heads its group, which stays as long as one of its rows does.
 * @param {Element} panel
 * @param {string[]} words in lower case
 * @returns {number} how many rows have them all
 */
function filterRows(panel, words) {
  let count = 0;
  let head = null;
  let headText = "";
  for (const row of panel.querySelectorAll("tr")) {
    if (!row.closest("tbody")) continue;
    const names = [...row.cells].filter((cell) => !cell.querySelector("data"));
    const text = names.map((cell) => cell.textContent).join("\t").toLowerCase();
    if (row.classList.contains("total")) [head, headText] = [row, text];
    row.hidden = !words.every((word) => text.includes(word) || headText.includes(word));
    if (row.hidden) continue;
    count++;
    if (head) head.hidden = false;
  }
  return count;
}

/**
 * @param {Element[]} panels
 * @param {string} query
 * @returns {(string | Node)[]} what was found, and links to the tabs that have more
 */
function search(panels, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const results = panels.map((panel) => {
    const label = /** @type {HTMLLabelElement} */ (panel.previousElementSibling);
    const isOpen = /** @type {HTMLInputElement} */ (label.control).checked;
    return { panel, label, isOpen, count: filterRows(panel, words) };
  });
  if (!words.length) return [];
  const open = results.filter(({ isOpen }) => isOpen);
  const found = open.reduce((sum, { count }) => sum + count, 0);
  const isFolded = open.some(({ panel }) => panel.querySelector(".folded"));
  const message = found > 1 ? `${found} rows match` : found ? "1 row matches" : "No row matches";
  const links = results
    .filter(({ panel, count }) =>
      open.some((shown) => shown.panel.parentNode === panel.parentNode && shown.count < count),
    )
    .map(({ label, count }) => {
      const link = document.createElement("button");
      link.append(`${count} in ${label.textContent}`);
      link.addEventListener("click", () => label.click());
      return link;
    });
  return [message + (isFolded ? ", of those that this page holds." : "."), ...links];
}

/**
 * @param {Element} scope of one or more sets of tabs
 * @param {number} index among the page's scopes
 */
function addSearch(scope, index) {
  const panels = [...scope.querySelectorAll(".panel")];
  if (!panels.length) return;
  const input = document.createElement("input");
  Object.assign(input, { type: "search", className: "search", placeholder: "find rows" });
  input.setAttribute("aria-label", "Find rows");
  // The query is kept in the history, so the browser must not also restore it, behind our back.
  input.autocomplete = "off";
  const status = document.createElement("output");
  const finder = document.createElement("div");
  finder.className = "finder";
  finder.append(input, status);
  scope.querySelector(":scope > .tabs, :scope > section")?.before(finder);

  const update = () => status.replaceChildren(...search(panels, input.value));
  input.addEventListener("input", () => {
    update();
    history.replaceState({ ...history.state, [index]: input.value }, "");
  });
  scope.addEventListener("change", ({ target }) => target !== input && update());
  addEventListener("pageshow", () => {
    input.value = history.state?.[index] ?? "";
    if (input.value) update();
  });
}

/**
 * @param {HTMLDataElement} data
 * @returns {string} the exact value, with its unit
 */
function exactWords(data) {
  if (data.classList.contains("percent"))
    return `${+(100 * Number(data.value)).toPrecision(6)}%`;
  const exact = /^-?\d+$/.test(data.value) ? BigInt(data.value) : Number(data.value);
  const unit = data.className;
  const number = exact.toLocaleString("en", { maximumFractionDigits: unit ? 0 : 6 });
  if (unit) return `${number} ${unit}`;
  const cell = data.closest("td");
  const heading = cell?.closest("table")?.tHead?.rows[0].cells[cell.cellIndex];
  const name = data.closest("[data-of]")?.getAttribute("data-of") ?? heading?.textContent;
  return `${number} ${name ?? ""}`.trim();
}

/** @param {EventTarget | null} target */
function completeTitle(target) {
  if (!(target instanceof HTMLDataElement) || target.dataset.exact) return;
  target.dataset.exact = exactWords(target);
  target.title = [target.dataset.exact, target.title].filter(Boolean).join(", ");
}

/** A finger cannot hover, so a tap or a click shows what hovering would. */
function addTips() {
  const tip = document.createElement("div");
  tip.className = "tip";
  document.addEventListener("pointerover", ({ target }) => completeTitle(target));
  document.addEventListener("pointerup", ({ target, pageX, pageY }) => {
    tip.remove();
    if (!(target instanceof Element)) return;
    completeTitle(target);
    const shape = target.closest("rect:has(title), g");
    tip.textContent = target.closest("[title]")?.getAttribute("title") ?? shape?.textContent ?? "";
    if (!tip.textContent) return;
    Object.assign(tip.style, { left: "0", top: `${pageY + 16}px` });
    document.body.append(tip);
    const rightmost = document.documentElement.clientWidth - tip.offsetWidth - 8;
    tip.style.left = `${Math.max(0, Math.min(pageX, rightmost))}px`;
  });
}

/**
 * @param {number} ns
 * @param {number} spanNs of the axis, which decides the precision
 * @returns {string}
 */
function timeWords(ns, spanNs) {
  const [size, unit] = ns + spanNs >= 1e9 ? [1e9, "s"] : [1e6, "ms"];
  const decimals = Math.min(9, Math.max(0, 3 - Math.floor(Math.log10(spanNs / size))));
  return (ns / size).toFixed(decimals) + unit;
}

/** @param {HTMLElement} rows */
function addCursor(rows) {
  const from = Number(rows.dataset.from);
  const span = Number(rows.dataset.to) - from;
  const plot = rows.querySelector(".plot");
  const [clock, ...outputs] = rows.querySelectorAll("output");
  const readouts = outputs
    .filter((output) => output.dataset.bins)
    .map((output) => ({
      output,
      total: [...output.childNodes],
      bins: (output.dataset.bins ?? "").trim().split(" "),
    }));
  const cursor = document.createElement("div");
  cursor.className = "cursor";

  function hide() {
    cursor.remove();
    clock.textContent = "";
    for (const { output, total } of readouts) output.replaceChildren(...total);
  }

  /** @param {PointerEvent} event */
  function show(event) {
    const box = plot?.getBoundingClientRect();
    const place = box ? (event.clientX - box.left) / box.width : -1;
    if (place < 0 || place >= 1) return hide();
    cursor.style.left = `${event.clientX - rows.getBoundingClientRect().left}px`;
    rows.append(cursor);
    clock.textContent = timeWords(from + place * span, span);
    for (const { output, bins } of readouts) {
      const words = bins[Math.floor(place * bins.length)];
      output.textContent = words === "-" ? words : words + output.dataset.unit;
    }
  }

  rows.addEventListener("pointerdown", show);
  rows.addEventListener("pointermove", show);
  // A finger leaves as soon as it is lifted, so its reading stays until the next tap elsewhere.
  rows.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hide());
  document.addEventListener("pointerdown", ({ target }) => {
    if (!(target instanceof Node && rows.contains(target))) hide();
  });
}

for (const table of document.querySelectorAll("table")) {
  if (table.classList.contains("sortable")) makeSortable(table);
  shortenCommands(table);
}
document.querySelectorAll("[data-search]").forEach(addSearch);
for (const rows of document.querySelectorAll(".rows[data-from]")) {
  if (rows instanceof HTMLElement) addCursor(rows);
}
addTips();
