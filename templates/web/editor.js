// The sheet editor: line numbers, the status of each line, and each message beside its line.

import { $, $$, createElement, isClipped } from "./dom.js";

const STATUS_ICONS = { right: "✓", wrong: "✗", follows: "↳", undecided: "?", given: "·" };
const MIN_ROWS = 8;
const MAX_GUTTER_ROWS = 2000;

let result = {};
let checkedLines = []; // the text that `result` is about

const getSheet = () => document.forms.check.sheet;

export function showCheckResult(preview, sheetText) {
  [result, checkedLines] = [preview, sheetText.split("\n")];
  $(".verdict").className = `verdict ${preview.verdict ?? ""}`;
  $(".verdict").hidden = !preview.summary || !sheetText.trim();
  $(".verdict strong").textContent = preview.summary ?? "";
  $(".basis span").textContent = preview.problem ?? "";
  $("[data-action=removeData]").hidden = !preview.usesExample;
  $("[data-action=focusWrongLine]").hidden = !Object.keys(preview.messages ?? {}).length;
  renderEditor();
}

// A line that was edited after it was checked has no status.
export function renderEditor() {
  const lines = getSheet().value.split("\n");
  const getStatus = (number) => (lines[number - 1] === checkedLines[number - 1] && result.lines?.[number]) || "";
  getSheet().rows = Math.max(MIN_ROWS, lines.length + 1);
  $(".verdict").classList.toggle("outdated", lines.join("\n") !== checkedLines.join("\n"));
  $(".gutter").replaceChildren(
    ...lines.slice(0, MAX_GUTTER_ROWS).map((_, index) => {
      const status = getStatus(index + 1);
      return createElement("div", { className: status }, index + 1, createElement("b", {}, STATUS_ICONS[status] ?? ""));
    }),
  );
  const numbers = Object.keys(result.messages ?? {}).map(Number).filter(getStatus);
  $(".notes").replaceChildren(
    ...numbers.map((number, index) => {
      const note = createElement("div", { className: `note ${getStatus(number)}` }, result.messages[number]);
      note.dataset.line = number;
      note.style = `--line: ${number}; --available-rows: ${(numbers[index + 1] ?? lines.length + MIN_ROWS) - number}`;
      return note;
    }),
  );
  highlightCursorLine();
  markEditorOverflow();
}

// Lines do not wrap, so that each stays beside its number. A clipped "= 13" must not read as "= 1".
export function markEditorOverflow() {
  $(".editor-hint").hidden = !getSheet().classList.toggle("overflows", isClipped(getSheet()));
}

const findFirstNote = () => $(".note.wrong") ?? $(".note");

// Expands the cursor line's message, and highlights that line in the report.
export function highlightCursorLine() {
  const sheet = getSheet();
  const isFocused = document.activeElement === sheet;
  const cursorLine = isFocused ? sheet.value.slice(0, sheet.selectionStart).split("\n").length : null;
  const cursorNote = $(`.note[data-line="${cursorLine}"]`);
  for (const note of $$(".note")) {
    note.classList.toggle("featured", note === (cursorNote ?? findFirstNote()));
    note.classList.toggle("at-cursor", note === cursorNote);
  }
  const rows = $$("#check-panel .output .sheet > div");
  const cursorRow = rows.find((row) => Number(row.firstChild.textContent) === cursorLine);
  for (const row of rows) row.classList.toggle("here", row === cursorRow);
  // The copy is kept on blur, so that the layout does not shift under a tap.
  if (isFocused) $(".current").replaceChildren(createElement("div", { className: "sheet" }, ...(cursorRow && !cursorNote ? [cursorRow.cloneNode(true)] : [])));
}

export function focusLine(number = findFirstNote()?.dataset.line) {
  const sheet = getSheet();
  const end = sheet.value.split("\n").slice(0, number).join("\n").length;
  sheet.focus({ preventScroll: true });
  sheet.setSelectionRange(end, end);
  highlightCursorLine();
  $(".gutter").children[number - 1]?.scrollIntoView({ block: "center" });
}
