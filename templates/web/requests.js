// Requests to the server. A failure is thrown in the server's own form: { error: { message, field } }.

import { getWording } from "./dom.js";
import { readForm } from "./workspace.js";

const createFailure = (wordingName, field) => ({ error: { message: getWording(wordingName), field } });

// Unlike a FileReader on `file` itself, arrayBuffer makes Firefox read rows that were appended after it was chosen.
async function readBase64(file) {
  const content = new Blob([await file.arrayBuffer()]);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(content);
  });
}

export async function createUpload(file) {
  const isTooLarge = file.size > document.body.dataset.maxBytes;
  return { name: file.name, file, base64: isTooLarge ? undefined : await readBase64(file).catch(() => undefined) };
}

// The content as it was when the file was chosen is sent, and only if the file on disk still has it.
async function readUpload({ name, file, base64 }) {
  if (file?.size > document.body.dataset.maxBytes) throw createFailure("tooLarge", "data");
  if (file && (await readBase64(file).catch(() => null)) !== base64) throw createFailure("fileChanged", "data");
  if (base64 === undefined) throw createFailure("fileNotStored", "data");
  return new File([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))], name);
}

export async function post(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  const size = [...body.values()].reduce((sum, value) => sum + (value.size ?? value.length), 0);
  if (size > document.body.dataset.maxBytes) throw createFailure("tooLarge", "data");
  const response = await fetch(`${path}?lang=${document.documentElement.lang}`, { method: "POST", body }).catch(() => null);
  if (response?.ok) return response;
  const failure = await response?.json().catch(() => null);
  throw failure?.error ? { ...failure, retrySeconds: Number(response.headers.get("Retry-After")) } : createFailure("offline");
}

export async function postForm(form, path) {
  const { fields, upload } = readForm(form);
  return post(path, upload ? { ...fields, data: "", file: await readUpload(upload) } : fields);
}
