// Sorting, filtering and a cursor on the time axis. The page is complete without them.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {HTMLTableCellElement} cell
 * @returns {number | string | null} null for a cell without a value
 */
function sortKey(cell) {
  const data = cell.querySelector("data");
  if (data) return Number(data.value);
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

/** @param {Element} tabs */
function addSearch(tabs) {
  const input = document.createElement("input");
  Object.assign(input, { type: "search", className: "search", placeholder: "find rows" });
  input.setAttribute("aria-label", "Find rows");
  input.addEventListener("input", () => {
    const wanted = input.value.toLowerCase();
    for (const row of tabs.querySelectorAll("tr")) {
      if (!row.closest("tbody")) continue;
      const words = [...row.cells].map((cell) => (cell.firstElementChild ? "" : cell.textContent));
      row.hidden = !words.join("\t").toLowerCase().includes(wanted);
    }
  });
  tabs.append(input);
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

  rows.addEventListener("pointerleave", hide);
  rows.addEventListener("pointermove", (event) => {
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
  });
}

for (const table of document.querySelectorAll("table")) {
  if (table.classList.contains("sortable")) makeSortable(table);
}
document.querySelectorAll("#table .tabs").forEach(addSearch);
for (const rows of document.querySelectorAll(".rows")) {
  if (rows instanceof HTMLElement) addCursor(rows);
}
document.addEventListener("pointerover", ({ target }) => {
  if (target instanceof HTMLDataElement && !target.title) target.title = target.value;
  if (target instanceof HTMLTableCellElement && target.scrollWidth > target.clientWidth)
    target.title ||= target.textContent ?? "";
});
