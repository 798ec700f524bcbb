// Helpers for the document.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Returns a sentence in the page's language.
export const getWording = (name) => document.body.dataset[name];

export function saveFile(name, blob) {
  const link = createElement("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

export const isClipped = (element) => element.scrollWidth > element.clientWidth + 2;

// Labels each clipped table or formula, because phones show no scroll bars.
export function markOverflow(root) {
  for (const hint of $$(".scroll-hint", root)) hint.remove();
  const elements = $$(".report :is(.chain, .result, .display, .sheet, pre, p), .scrolls", root);
  const clipped = new Set(elements.filter(isClipped));
  for (const element of elements) {
    element.classList.toggle("overflows", clipped.has(element));
    if (clipped.has(element)) element.tabIndex = 0;
    else element.removeAttribute("tabindex");
  }
  for (const block of new Set([...clipped].map((element) => element.closest(".result") ?? element))) {
    block.before(createElement("div", { className: "scroll-hint" }, getWording("scrollHint")));
  }
}
