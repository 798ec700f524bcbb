// Sends a tab's form to the server when it changes, and displays the response. The server does all the mathematics.

import { applyPicker, showDataset } from "./dataset.js";
import { $, $$, createElement, getWording, markOverflow, saveFile } from "./dom.js";
import { focusLine, highlightCursorLine, markEditorOverflow, renderEditor, showCheckResult } from "./editor.js";
import { createUpload, post, postForm } from "./requests.js";
import * as workspace from "./workspace.js";

const DEBOUNCE_MS = { check: 200, fit: 350, derive: 450 }; // idle time after typing before a request is sent
const MATHS_FIELDS = "[name=sheet], .maths input"; // the fields that the signs toolbar types into
const tabStates = Object.fromEntries(Object.keys(DEBOUNCE_MS).map((tab) => [tab, {}]));
const getPanel = (tab) => $(`#${tab}-panel`);
const getActiveForm = () => $("[role=tabpanel]:not([hidden]) form");
let lastMathsField;

// Previews

// Each tab has at most one pending request. Input that arrives meanwhile is sent when it completes.
async function refreshPreview(tab) {
  const state = tabStates[tab];
  state.isLoaded = state.isDirty = true;
  if (state.isPending) return;
  state.isPending = true;
  getPanel(tab).setAttribute("aria-busy", "true");
  let preview, sheetText;
  while (state.isDirty) {
    state.isDirty = false;
    sheetText = document.forms.check.sheet.value;
    preview = await postForm(document.forms[tab], tab)
      .then((response) => response.json())
      .catch((failure) => (failure.error ? failure : { error: { message: getWording("offline") } }));
  }
  state.isPending = false;
  getPanel(tab).removeAttribute("aria-busy");
  showPreview(document.forms[tab], preview, sheetText);
  // The random factor keeps a class from retrying all at once.
  if (preview.retrySeconds) scheduleRefresh(tab, preview.retrySeconds * 1000 * (1 + Math.random()));
}

function scheduleRefresh(tab, delay) {
  clearTimeout(tabStates[tab].timer);
  tabStates[tab].timer = setTimeout(refreshPreview, delay, tab);
}

function showPreview(form, preview, sheetText) {
  const panel = getPanel(form.name);
  panel.classList.toggle("stale", !preview.html);
  if (preview.html) $(".output", panel).innerHTML = preview.html;
  if (!preview.retrySeconds) showDataset(form, preview.dataset);
  if (form.name === "check") showCheckResult(preview, sheetText);
  showError(form, preview.error);
  markOverflow(panel);
}

// Shows the error under its field. The status bar, which is always on screen, links to that field.
function showError(form, error) {
  for (const box of $$(".problem", form)) box.hidden = true;
  for (const field of form.elements) field.removeAttribute("aria-invalid");
  if (!error) return;
  const fieldBox = $$(".field:not([hidden]) > .problem", form).find((box) => box.dataset.field === error.field);
  const box = fieldBox ?? $(".status p.problem", form);
  box.replaceChildren(error.message, error.excerpt ? createExcerpt(error.excerpt) : "");
  box.hidden = false;
  if (!fieldBox) return;
  for (const details of $$("details", form)) details.open ||= details.contains(box);
  form.elements[error.field]?.setAttribute("aria-invalid", "true");
  const textContent = getWording("seeField").replace("{label}", $("span", box.parentElement).textContent);
  Object.assign($("button.problem", form), { hidden: false, textContent });
}

function createExcerpt([before, highlighted, after]) {
  return createElement("code", { className: "pointed" }, before, createElement("mark", {}, highlighted || " "), after);
}

// Forms and tabs

// Updates the controls that depend on the form's own values.
function renderForm(form) {
  $("[data-action=restoreBackup]", form).hidden = !workspace.hasBackup(form);
  if (form.name === "check") renderEditor();
  if (form.name === "derive") {
    const names = $("[name=job]:checked", form)?.dataset.fields.split(" ") ?? [];
    for (const field of $$(".job-fields [name]", form)) field.closest(".field").hidden = !names.includes(field.name);
    return;
  }
  const upload = workspace.uploads[form.name];
  $(".file-name", form).textContent = upload?.name ?? "";
  $(".data", form).classList.toggle("uploaded", Boolean(upload));
  $(".model-menu", form).disabled = Boolean(form.formula.value.trim());
}

function handleChange(form, delay = 0) {
  renderForm(form);
  workspace.storeWorkspace();
  scheduleRefresh(form.name, delay);
}

function selectTab(tab) {
  for (const button of $$("[role=tab]")) {
    const isSelected = button.value === tab;
    button.setAttribute("aria-selected", isSelected);
    button.tabIndex = isSelected ? 0 : -1;
    getPanel(button.value).hidden = !isSelected;
  }
  history.replaceState(null, "", `?lang=${document.documentElement.lang}#${tab}`);
  if (!tabStates[tab].isLoaded) refreshPreview(tab);
  markOverflow(getPanel(tab));
  markEditorOverflow();
}

// Shows forms whose values were replaced, and discards the previews of their previous values.
function renderPage(tab = location.hash.slice(1)) {
  for (const form of $$("form")) {
    tabStates[form.name].isLoaded = false;
    $(".output", getPanel(form.name)).replaceChildren();
    renderForm(form);
  }
  selectTab(Object.hasOwn(tabStates, tab) ? tab : "check");
}

// Files

async function setUpload(form, file) {
  const upload = await createUpload(file);
  const { fields, upload: previous } = workspace.readForm(form);
  if (upload.name !== previous?.name) {
    // These options described the previous data.
    for (const { name } of $$(".read-options [name], [name=worksheet], [name=columns]", form)) delete fields[name];
  }
  (previous && upload.name !== previous.name ? workspace.replaceForm : workspace.writeForm)(form, { fields, upload });
  handleChange(form);
}

// Opens a saved workspace, or any other file as the text of the sheet.
async function openFile(file) {
  let tab = "check";
  try {
    if (file.name.toLowerCase().endsWith(".json")) tab = workspace.importWorkspace(await file.text());
    else {
      const { text } = await (await post("text", { file })).json();
      const { fields, upload } = workspace.readForm(document.forms.check);
      workspace.replaceForm(document.forms.check, { fields: { ...fields, sheet: text }, upload });
    }
  } catch (failure) {
    return workspace.showNotice(`${file.name}: ${failure.error?.message ?? getWording("notAWorkspace")}`);
  }
  workspace.showNotice(null);
  workspace.storeWorkspace();
  renderPage(tab);
}

// What each button does, by its data-action attribute.
const ACTIONS = {
  selectTab: (button) => selectTab(button.value),
  saveWorkspace: () => saveFile("lsqwork.json", workspace.exportWorkspace(getActiveForm().name)),
  downloadSheet: () => saveFile("sheet.txt", new Blob([document.forms.check.sheet.value], { type: "text/plain" })),
  focusWrongLine: () => focusLine(),

  async downloadReport(button) {
    const form = getActiveForm();
    button.setAttribute("aria-disabled", "true");
    try {
      const response = await postForm(form, `${form.name}/${button.value}`);
      saveFile(response.headers.get("Content-Disposition").split("filename=")[1], await response.blob());
    } catch (failure) {
      showError(form, failure.error ?? { message: getWording("offline") });
    }
    button.removeAttribute("aria-disabled");
  },

  loadExample(button) {
    workspace.replaceForm(button.form, { fields: workspace.getExample(button) });
    $(".output", getPanel(button.form.name)).replaceChildren(); // or Clear would leave the report of the cleared data
    handleChange(button.form);
  },

  restoreBackup({ form }) {
    workspace.restoreBackup(form);
    handleChange(form);
  },

  removeUpload({ form }) {
    workspace.replaceForm(form, { fields: workspace.readForm(form).fields });
    handleChange(form);
  },

  removeData({ form }) {
    form.data.value = "";
    handleChange(form);
  },

  focusInvalidField({ form }) {
    const field = $(".field > .problem:not([hidden])", form).parentElement;
    for (const details of $$("details", form)) details.open ||= details.contains(field);
    $("input, select, textarea", field)?.focus({ preventScroll: true });
    field.scrollIntoView({ block: "center" });
  },

  insertSign({ form, textContent }) {
    const fields = $$(MATHS_FIELDS, form).filter((field) => field.offsetParent);
    (fields.includes(lastMathsField) ? lastMathsField : fields[0]).focus();
    document.execCommand("insertText", false, textContent); // unlike setRangeText, this can be undone
  },

  // Replaces the page without navigating, which would lose an upload that is too large to store.
  async switchLanguage({ lang }) {
    const text = await fetch(`?lang=${lang}`).then((response) => response.ok && response.text(), () => null);
    if (!text) return showError(getActiveForm(), { message: getWording("offline") });
    const page = new DOMParser().parseFromString(text, "text/html");
    const forms = workspace.readEditedForms();
    $$("details").forEach((details, index) => ($$("details", page)[index].open = details.open));
    document.documentElement.lang = lang;
    document.title = page.title;
    document.body.replaceWith(page.body);
    $$("form").forEach(workspace.recordDefaults);
    workspace.writeForms(forms);
    renderPage();
    $("#language").focus();
  },
};

// Listeners are attached to the document, because switching the language replaces the body.

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-action]");
  const gutterRow = target.closest(".gutter > div");
  if (button) ACTIONS[button.dataset.action](button);
  else if (gutterRow) focusLine(Number.parseInt(gutterRow.textContent));
  else if (target.matches(".note")) focusLine(target.dataset.line);
});

document.addEventListener("input", ({ target, isComposing }) => {
  if (target.type === "file" || isComposing) return;
  if (target.dataset.picker) applyPicker(target);
  handleChange(target.form, target.matches("select, [type=radio], [type=checkbox]") ? 0 : DEBOUNCE_MS[target.form.name]);
});

document.addEventListener("change", ({ target }) => {
  const file = target.files?.[0];
  if (!file) return;
  target.value = ""; // or choosing the same file again would fire no event
  if (target.form) setUpload(target.form, file);
  else openFile(file);
});

// The arrow keys move within the tab list and the signs toolbar, each of which is one tab stop.
document.addEventListener("keydown", ({ key, target }) => {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
  if (!step || !target.matches("[role=tab], [role=toolbar] button")) return;
  const buttons = [...target.parentElement.children];
  const next = buttons.at((buttons.indexOf(target) + step) % buttons.length);
  for (const button of buttons) button.tabIndex = button === next ? 0 : -1;
  next.focus();
  if (next.matches("[role=tab]")) selectTab(next.value);
});

for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const [form, [file]] = [getActiveForm(), event.dataTransfer.files];
    if (name !== "drop" || !file) return;
    if (file.name.toLowerCase().endsWith(".json") || event.target.closest(".editor")) openFile(file);
    else if (form.elements.data) setUpload(form, file);
  });
}

document.addEventListener("compositionend", ({ target }) => handleChange(target.form, DEBOUNCE_MS[target.form.name]));
document.addEventListener("focusin", ({ target }) => target.matches(MATHS_FIELDS) && (lastMathsField = target));
document.addEventListener("selectionchange", highlightCursorLine);
document.addEventListener("submit", (event) => event.preventDefault());
document.fonts.addEventListener("loadingdone", () => markOverflow(document));
window.addEventListener("resize", () => markOverflow(document));
window.addEventListener("resize", markEditorOverflow);
window.addEventListener("hashchange", () => renderPage());
window.addEventListener("pageshow", ({ persisted }) => persisted && loadPage());

function loadPage() {
  workspace.loadStoredWorkspace();
  renderPage();
}

$$("form").forEach(workspace.recordDefaults);
loadPage();
