// Building elements. Text is only ever added as text, so no name in the data can become markup.

/** An element from a "tag.class.class", its properties, and its children. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

/** Replaces the children. Focus goes back to the control of the same name, if it had it. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.name;
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (focused) element.querySelector(`[name="${CSS.escape(focused)}"]`)?.focus();
  return element;
}

export const number = (value) => value.toLocaleString("en-US");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const spaced = (name) => name.replaceAll("_", " ");

let ids = 0;
export const freshId = () => `id-${++ids}`;
