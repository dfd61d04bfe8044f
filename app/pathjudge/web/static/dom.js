// What every script shares. Text only ever enters a page as text.

export const csrf = document.querySelector("meta[name=csrf-token]").content;

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function definitions(pairs) {
  return pairs.flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]);
}
