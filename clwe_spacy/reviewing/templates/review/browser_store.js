// Decisions in localStorage, applied over the corrections that the page was built with ("built-in").
//
// All local files share one localStorage in Chromium, so decisions are stored by scope. A scope is one person's work
// on one page: the page's path and the raters whose votes it shows. Only the page's own scope is applied. Decisions
// of other scopes are offered to the user (see recovery.js), and are never changed.
//
//   clwe-page:[path, raters]          the id of the page's current scope
//   clwe-scope:ID                     { fileName }
//   clwe-entry:ID:ITEM_KEY:TASK       { label, stamp, meta, time, round, sourceLabel, savedLabel }
//
// `round` identifies the sources and corrections that the page was built from. `sourceLabel` is the label that the
// record had in the source, and `savedLabel` the last one known to be in a corrections file.
// Each decision has its own storage key, so tabs never overwrite each other's work. No text is stored.

const ENTRY_KEY_PATTERN = /^clwe-entry:([^:]*):([^:]*):(.*)$/s;

class BrowserStore {
  pending = new Map(); // always empty, because writes are synchronous
  onChange = () => {};
  hasUnstoredChanges = false; // whether closing the page would lose a decision

  constructor(corpus, { decisions, round, raters }) {
    Object.assign(this, { corpus, round });
    this.builtIn = new Map(decisions.map((entry) => [getEntryId(entry), entry]));
    this.entries = new Map(this.builtIn);
    this.fileName = getFileName();
    this.pageKey = `clwe-page:${JSON.stringify([location.pathname, raters])}`;
    this.scope = readStorage("localStorage", this.pageKey) ?? this.createScope();
    this.viewId = `${this.scope}:${round}`;
    this.tryStorage(() => Object.keys(localStorage).forEach((storageKey) => this.restore(storageKey)));
    addEventListener("storage", ({ key }) => {
      const entry = this.restore(key ?? "");
      if (entry) this.onChange([entry]);
    });
    addEventListener("beforeunload", (event) => this.hasUnstoredChanges && event.preventDefault());
  }

  // Runs `action`. If localStorage is full or disabled, shows a warning and returns false.
  tryStorage(action) {
    try {
      action();
      return true;
    } catch {
      showWarning("This browser cannot keep your work. Save the corrections before you close the page.");
      return false;
    }
  }

  // Assigns an empty scope to this page, from its next load on, and returns the scope's id.
  createScope() {
    const scope = createRandomId();
    this.tryStorage(() => {
      localStorage.setItem(`clwe-scope:${scope}`, JSON.stringify({ fileName: this.fileName }));
      localStorage.setItem(this.pageKey, JSON.stringify(scope));
    });
    return scope;
  }

  // Returns the entry under `storageKey`, of any scope, if its task, record and label exist on this page.
  readEntry(storageKey) {
    const [, scope, key, taskName] = storageKey.match(ENTRY_KEY_PATTERN) ?? [];
    const task = this.corpus.tasks.find(({ name }) => name === taskName);
    const stored = task && this.corpus.byKey.has(key) && readStorage("localStorage", storageKey);
    if (!stored) return;
    const label = stored.label === null ? null : parseLabel(task, stored.label);
    if (label !== undefined) return { ...stored, scope, task: taskName, key, label };
  }

  restore(storageKey) {
    const entry = storageKey.startsWith(`clwe-entry:${this.scope}:`) && this.readEntry(storageKey);
    if (!entry || !this.isApplicable(entry)) return;
    this.entries.set(getEntryId(entry), entry);
    return entry;
  }

  // Whether an entry of this scope still applies; the page may have been rebuilt since it was stored.
  isApplicable(entry) {
    const isSameRound = entry.round === this.round;
    if (entry.label === null) return isSameRound; // a cleared decision never removes a later round's correction
    if (isSaved(entry)) return isSameRound && isSameLabel(entry.sourceLabel, this.getSourceLabel(entry));
    const correction = this.builtIn.get(getEntryId(entry))?.label;
    return isSameRound || correction === undefined || isSameLabel(correction, entry.savedLabel);
  }

  getSourceLabel({ task, key }) {
    return this.corpus.byKey.get(key).labels?.[task];
  }

  getSavedLabel(entry) {
    const id = getEntryId(entry);
    const current = this.entries.get(id);
    return current === this.builtIn.get(id) ? current?.label : current.savedLabel;
  }

  storeEntry({ task, key, label, stamp, meta }, savedLabel, time) {
    const stored = { label, stamp, meta, time, round: this.round, sourceLabel: this.getSourceLabel({ task, key }), savedLabel };
    const id = getEntryId({ task, key });
    this.entries.set(id, { ...stored, task, key });
    return this.tryStorage(() => localStorage.setItem(`clwe-entry:${this.scope}:${id}`, JSON.stringify(stored)));
  }

  write(entries) {
    for (const entry of entries) {
      if (!this.storeEntry(entry, this.getSavedLabel(entry), Date.now())) this.hasUnstoredChanges = true;
    }
    this.onChange(entries);
  }

  getUnsavedEntries() {
    return [...this.entries].filter(([id, entry]) => entry !== this.builtIn.get(id) && !isSaved(entry)).map(([, entry]) => entry);
  }

  markAllSaved() {
    for (const entry of this.getUnsavedEntries()) this.storeEntry(entry, entry.label, entry.time);
    this.hasUnstoredChanges = false;
  }
}

function isSaved({ label, savedLabel }) {
  return isSameLabel(label, savedLabel);
}

function getFileName() {
  const encoded = location.pathname.split("/").at(-1);
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded; // the name is not valid UTF-8
  }
}
