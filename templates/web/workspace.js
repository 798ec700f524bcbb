// The user's work: the fields, the uploaded file and the backups of each form.
// It is kept in sessionStorage, which other tabs cannot read, because computers are shared.

import { $, $$, getWording } from "./dom.js";

const STORAGE_KEY = "lsqwork";
const FORMAT = 1;
const MAX_BACKUPS = 10;
const MAX_STORED_BYTES = 1_500_000; // of an upload; browsers allow about 5 MB of storage in total

// By form name. An upload has a `name`, its content as `base64` unless that was too large to store, and the `file`
// that it was read from until the page is reloaded.
export const uploads = {};
let backups = {};

const isCheckable = (field) => field.type === "radio" || field.type === "checkbox";
const serialize = (value, maxBytes = Infinity) =>
  JSON.stringify(value, (key, item) => (key === "file" || (key === "base64" && item?.length * 0.75 > maxBytes) ? undefined : item));

function getDefaultFields(form) {
  const fields = $$("[name]", form).filter((field) => !isCheckable(field) || field.defaultChecked);
  const getDefault = (field) => (field.options ? field.options[0].value : (field.dataset.default ?? field.defaultValue));
  return Object.fromEntries(fields.map((field) => [field.name, getDefault(field)]));
}

// Must be called once for each form before it is edited: setting a hidden input's value also sets its default.
export function recordDefaults(form) {
  for (const field of $$("[type=hidden]", form)) field.dataset.default = field.value;
}

export function readForm(form) {
  const fields = $$("[name]", form).filter((field) => !isCheckable(field) || field.checked);
  return { fields: Object.fromEntries(fields.map(({ name, value }) => [name, value])), upload: uploads[form.name] };
}

// Fields that `fields` omits get their defaults.
export function writeForm(form, { fields, upload }) {
  const values = { ...getDefaultFields(form), ...fields };
  for (const field of $$("[name]", form)) {
    if (isCheckable(field)) field.checked = values[field.name] === field.value;
    else field.value = values[field.name];
  }
  uploads[form.name] = upload;
}

// Returns false if the form holds only its defaults or an example, and so has nothing to lose.
function hasOwnWork(form, examples = $$("[data-action=loadExample]", form).map(getExample)) {
  const { fields, upload } = readForm(form);
  const matches = (example) => serialize({ ...getDefaultFields(form), ...example }) === serialize(fields);
  return Boolean(upload) || ![{}, ...examples].some(matches);
}

export function getExample({ dataset: { action, ...fields } }) {
  return fields;
}

// Replaces the content of a form, after backing up the user's own work.
export function replaceForm(form, content) {
  if (hasOwnWork(form)) backups[form.name] = [...(backups[form.name] ?? []), readForm(form)].slice(-MAX_BACKUPS);
  writeForm(form, content);
}

// Restores the latest backup. The work that it replaces becomes the oldest one, so that repeating this cycles.
export function restoreBackup(form) {
  const backup = backups[form.name].pop();
  if (hasOwnWork(form)) backups[form.name].unshift(readForm(form));
  writeForm(form, backup);
}

export const hasBackup = (form) => backups[form.name]?.length > 0;

// An unedited form is omitted, so that it shows the example of the current language.
export function readEditedForms() {
  const forms = $$("form").filter((form) => hasOwnWork(form, []));
  return Object.fromEntries(forms.map((form) => [form.name, readForm(form)]));
}

export function writeForms(forms) {
  for (const form of $$("form")) writeForm(form, forms[form.name] ?? {});
}

// If the quota is exceeded, the uploads are left out, and then the backups.
export function storeWorkspace() {
  const forms = readEditedForms();
  const attempts = [[{ forms, backups }, MAX_STORED_BYTES], [{ forms, backups }, 0], [{ forms }, 0]];
  const isStored = attempts.some(([workspace, maxBytes]) => {
    try {
      sessionStorage.setItem(STORAGE_KEY, serialize(workspace, maxBytes));
      return true;
    } catch {
      return false;
    }
  });
  if (!isStored || $("#notice").textContent === getWording("notStored")) showNotice(!isStored && getWording("notStored"));
}

export function loadStoredWorkspace() {
  let workspace;
  try {
    workspace = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  } catch {
    // Storage is disabled, which storeWorkspace reports.
  }
  backups = workspace?.backups ?? {};
  writeForms(workspace?.forms ?? {});
}

export function showNotice(message) {
  Object.assign($("#notice"), { hidden: !message, textContent: message || "" });
}

export function exportWorkspace(tab) {
  const forms = Object.fromEntries($$("form").map((form) => [form.name, readForm(form)]));
  return new Blob([serialize({ lsqwork: FORMAT, tab, forms })], { type: "application/json" });
}

// Returns the tab that was open. Throws, and changes nothing, unless `text` comes from exportWorkspace.
export function importWorkspace(text) {
  const { lsqwork: format, tab, forms } = JSON.parse(text);
  const isValid = ({ fields, upload }) =>
    [...Object.values(fields), upload?.name ?? "", upload?.base64 ?? ""].every((value) => typeof value === "string");
  if (format !== FORMAT || !$$("form").every((form) => isValid(forms[form.name]))) throw new TypeError("invalid workspace");
  for (const form of $$("form")) replaceForm(form, forms[form.name]);
  return tab;
}
