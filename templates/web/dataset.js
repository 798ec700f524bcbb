// The pickers and the preview of a form's data. They display what the server used, and write to hidden fields.

import { $, $$, createElement } from "./dom.js";

function setOptions(select, names, selected) {
  select.replaceChildren(...names.map((name) => new Option(name, name)));
  select.value = selected;
}

export function showDataset(form, { sheets = [], sheet, columns = [], preview, selected = [], formula = "" } = {}) {
  if (!form.elements.data) return;
  const [response, ...predictors] = selected;
  $(".sheet-picker", form).hidden = sheets.length < 2;
  setOptions($("[data-picker=sheet]", form), sheets, sheet);
  setOptions($("[data-picker=response]", form), columns, response);
  for (const picker of $$(".column-picker", form)) picker.hidden = !columns.length;
  form.formula.placeholder = formula;

  const focusedName = document.activeElement.closest(".predictors") && document.activeElement.value;
  $(".predictors", form).replaceChildren(
    ...columns.filter((name) => name !== response).map((name) => {
      const checkbox = createElement("input", { type: "checkbox", value: name, checked: predictors.includes(name) });
      checkbox.dataset.picker = "predictor";
      return createElement("label", {}, checkbox, name);
    }),
  );
  $$(".predictors input", form).find((checkbox) => checkbox.value === focusedName)?.focus();
  showPreview(form, preview);
}

function showPreview(form, preview) {
  $(".preview", form).hidden = !preview;
  if (!preview) return;
  const table = $(".preview table", form);
  const createRow = (tag, cells) => createElement("tr", {}, ...cells.map((cell) => createElement(tag, {}, cell)));
  table.replaceChildren(createRow("th", [table.dataset.lineLabel, ...preview.header]), ...preview.rows.map((row) => createRow("td", row)));
}

export function applyPicker(picker) {
  const { form } = picker;
  if (picker.dataset.picker === "sheet") {
    form.worksheet.value = picker.value;
    form.columns.value = "";
    return;
  }
  const response = $("[data-picker=response]", form);
  const checkboxes = $$(".predictors input", form);
  // The previous response has no checkbox. If a predictor becomes the response, the two swap roles.
  const previousResponse = [...response.options].find(({ value }) => checkboxes.every((box) => box.value !== value))?.value;
  const predictors = checkboxes.filter((box) => box.checked).map(({ value }) => (value === response.value ? previousResponse : value));
  form.columns.value = response.value && [response.value, ...predictors.filter(Boolean)].join("\n");
}
