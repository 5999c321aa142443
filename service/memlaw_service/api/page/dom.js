// Elements. Users' text only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

/** It leaves the same text alone, since a screen reader would announce it again. */
export function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** `element("p.hint", "text")` is a paragraph of the class hint. Empty children are left out. */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

export const paragraphs = (...texts) => texts.filter(Boolean).map((text) => element("p", text));

export const tile = (title, figure, ...texts) => [element("h3", title), element("p.figure", figure), ...paragraphs(...texts)];

export function grid(head, rows) {
  const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  return element("table", element("thead", row("th", head)), element("tbody", ...rows.map((cells) => row("td", cells))));
}

/** Unlike a disabled button, this one keeps the keyboard's focus. */
export const enable = (id, isEnabled) => byId(id).setAttribute("aria-disabled", !isEnabled);

export function onPress(id, action) {
  byId(id).onclick = (event) => {
    event.preventDefault();
    if (byId(id).getAttribute("aria-disabled") !== "true") action();
  };
}

export function save(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
