// DOM, formatting and storage helpers. Corpus text only ever enters the page as text nodes.

const $ = (id) => document.getElementById(id);

function createElement(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

function createKeyButton(key, caption, dataset) {
  const button = createElement("button", "", key && createElement("kbd", "", key), " ", caption);
  Object.assign(button.dataset, dataset);
  return button;
}

function formatTime(seconds) {
  const tenths = Math.round(Math.max(seconds, 0) * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language" });

function formatLanguage(code) {
  try {
    return LANGUAGE_NAMES.of(code);
  } catch {
    return code; // not a BCP 47 tag
  }
}

function createRandomId() {
  return Math.random().toString(36).slice(2, 10);
}

// A notice lasts until the next action.
function showNotice(...content) {
  $("notice").replaceChildren(...content);
  $("notice").hidden = !content.length;
}

// A warning about data loss has its own element, so that no notice replaces it.
function showWarning(message) {
  $("warning").textContent = message;
  $("warning").hidden = !message;
}

// Ignores a full or disabled storage, so use it only for dispensable state such as the cursor position.
function writeStorage(storage, name, value) {
  try {
    window[storage].setItem(name, JSON.stringify(value));
  } catch {}
}

function readStorage(storage, name) {
  try {
    return JSON.parse(window[storage].getItem(name));
  } catch {
    return null;
  }
}
